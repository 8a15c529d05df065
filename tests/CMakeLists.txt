find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${unit_sources} fuzz/deployment_fuzzer.cc)
target_link_libraries(unit_tests PRIVATE apps_controller apps_node GTest::gmock_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE SHARED_DATA_DIR="${PROJECT_SOURCE_DIR}/../shared/data"
                                              FUZZ_SEEDS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds")
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

if(GPUMUSTER_FUZZ)
  add_executable(deployment_fuzzer fuzz/deployment_fuzzer.cc)
  target_link_libraries(deployment_fuzzer PRIVATE sources views)
  target_link_options(deployment_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# A stand-in libnvidia-ml.so.1, built against NVIDIA's own header. scripts/test finds or fetches that.
if(NVML_INCLUDE_DIR)
  add_library(nvidia-ml SHARED standin/nvml.cc)
  target_include_directories(nvidia-ml SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  target_include_directories(nvidia-ml PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
endif()
