find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(fuzz_targets STATIC fuzz/annotations.cc fuzz/captures.cc fuzz/deployments.cc fuzz/pod_resources.cc)
target_include_directories(fuzz_targets PUBLIC fuzz)
target_link_libraries(fuzz_targets PUBLIC serve)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE apps_controller apps_node fuzz_targets GTest::gmock_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE SHARED_DATA_DIR="${PROJECT_SOURCE_DIR}/../shared/data"
                                              FUZZ_SEEDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(GPUMUSTER_FUZZ)
  foreach(target annotations deployments exporters kernelLog mcpMessage nvidiaSmi podResources)
    add_executable(fuzz_${target} fuzz/entry.cc)
    target_compile_definitions(fuzz_${target} PRIVATE FUZZ_TARGET=${target})
    target_link_libraries(fuzz_${target} PRIVATE fuzz_targets)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()

# A stand-in libnvidia-ml.so.1, built against NVIDIA's own header. scripts/test finds or fetches that.
if(NVML_INCLUDE_DIR)
  add_library(nvidia-ml SHARED standin/nvml.cc)
  target_include_directories(nvidia-ml SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  target_include_directories(nvidia-ml PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(nvidia-ml PROPERTIES UNITY_BUILD OFF SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
endif()
