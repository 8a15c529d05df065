add_compile_definitions(FUZZ_SEEDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
list(FILTER fuzz_sources EXCLUDE REGEX "/entry\\.cc$")
add_library(fuzz_targets STATIC ${fuzz_sources})
target_include_directories(fuzz_targets PUBLIC fuzz)
target_link_libraries(fuzz_targets PUBLIC akash_grpc api_http)
target_precompile_headers(fuzz_targets REUSE_FROM common_headers)

add_executable(compare-encodings encodings/compare.cc)
target_link_libraries(compare-encodings PRIVATE kube)
target_precompile_headers(compare-encodings REUSE_FROM common_headers)

add_subdirectory(unit)
if(GPUMUSTER_SIMULATION)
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
