cmake_minimum_required(VERSION 3.25)
project(gpumuster VERSION 0.2.0 LANGUAGES CXX)

option(GPUMUSTER_TESTS "Build the tests" OFF)
option(GPUMUSTER_SIMULATION "With the tests, build the simulation, whose fibers the sanitizers cannot follow" ON)
option(GPUMUSTER_FUZZ "With the tests, build the libFuzzer targets" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # Without the sloppiness and the option, ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=pch_defines,time_macros
                                  CCACHE_DEPEND=1 ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                      "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# RE2 and gRPC ask for -pthread, and a precompiled header serves only files that agree with it on that.
add_compile_options(-pthread -fstack-protector-strong -ffunction-sections -fdata-sections)
# --as-needed keeps libraries that gpumuster-node never calls out of its memory.
add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)

include(cmake/Dependencies.cmake)
include(cmake/Module.cmake)
add_subdirectory(proto)
add_subdirectory(web)
add_subdirectory(src)

if(GPUMUSTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Packaging.cmake)
