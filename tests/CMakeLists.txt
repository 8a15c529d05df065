find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
list(FILTER fuzz_sources EXCLUDE REGEX "/entry\\.cc$")
add_library(fuzz_targets STATIC ${fuzz_sources})
target_include_directories(fuzz_targets PUBLIC fuzz)
target_link_libraries(fuzz_targets PUBLIC serve)
target_compile_definitions(fuzz_targets PUBLIC FUZZ_SEEDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE apps_controller apps_node fuzz_targets GTest::gmock_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE SHARED_DATA_DIR="${PROJECT_SOURCE_DIR}/../shared/data")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# The sanitizers cannot follow its fibers.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_subdirectory(simulation)
endif()

if(GPUMUSTER_FUZZ)
  add_executable(fuzzer fuzz/entry.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# A stand-in libnvidia-ml.so.1, built against NVIDIA's own header. scripts/test finds or fetches that.
if(NVML_INCLUDE_DIR)
  add_library(nvidia-ml SHARED standin/nvml.cc)
  target_include_directories(nvidia-ml SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  target_include_directories(nvidia-ml PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(nvidia-ml PROPERTIES UNITY_BUILD OFF SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
endif()
