gpumuster_module(base
  USES fmt::fmt nlohmann_json::nlohmann_json tl::expected Threads::Threads
  PRIVATE OpenSSL::Crypto PkgConfig::yaml simdjson::simdjson ZLIB::ZLIB)
target_compile_definitions(base PUBLIC GPUMUSTER_VERSION="${PROJECT_VERSION}")
gpumuster_module(model USES base)

# The core's decisions: no I/O, and no clock of their own.
gpumuster_module(gpus USES model)
gpumuster_module(kube/kinds USES model)
gpumuster_module(ledger USES gpus kube_kinds)
gpumuster_module(health EXCEPT cluster parsers USES model)
gpumuster_module(health/parsers USES health PRIVATE pugixml::pugixml)
gpumuster_module(health/cluster USES health ledger)
gpumuster_module(templates USES base PRIVATE PkgConfig::re2)
gpumuster_module(nfd USES model templates PRIVATE PkgConfig::re2)
# The daemon needs a few files of these two. Compiled together with the rest, they would have it load RE2.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set_target_properties(templates nfd PROPERTIES UNITY_BUILD OFF)
endif()
gpumuster_module(labels USES gpus nfd)
gpumuster_module(cel USES base PRIVATE PkgConfig::re2)
gpumuster_module(fit USES cel ledger)
gpumuster_module(jobs USES fit)
gpumuster_module(plan USES jobs)
gpumuster_module(repair USES health_cluster plan)
gpumuster_module(usage USES health_parsers ledger)
gpumuster_module(audit USES health_cluster health_parsers jobs labels usage)

# The core's edges.
gpumuster_module(net USES base PRIVATE Boost::headers OpenSSL::SSL)
# Beast 1.81 asserts, wrongly, that the end of an empty chunked body comes in one piece.
target_compile_definitions(net PRIVATE BOOST_DISABLE_ASSERTS)
gpumuster_module(kube EXCEPT kinds USES ledger net)
target_include_directories(kube SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
gpumuster_module(cluster USES health_cluster kube labels)
gpumuster_module(node USES health nfd PRIVATE ${CMAKE_DL_LIBS} PkgConfig::nghttp2)
target_include_directories(node SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
gpumuster_module(controllers USES cluster repair)

# Akash. Nothing above depends on it.
gpumuster_module(akash/sdl USES model)
gpumuster_module(akash EXCEPT grpc sdl USES akash_sdl audit fit PRIVATE PkgConfig::re2)
gpumuster_module(akash/grpc USES akash net PRIVATE akash_wire)

# What puts them together.
gpumuster_module(sources USES akash cluster node PRIVATE archive_libraries PkgConfig::re2)
gpumuster_module(api EXCEPT http mcp metrics USES repair sources)
gpumuster_module(api/mcp USES api)
gpumuster_module(api/metrics USES api)
gpumuster_module(api/http USES api_mcp api_metrics PRIVATE web_files)
gpumuster_module(cmd/common USES net node CLI11::CLI11)
gpumuster_module(cmd/node USES cmd_common kube)
gpumuster_module(cmd/cli USES akash_grpc api_http cmd_common controllers)

add_executable(gpumuster cmd/cli/main.cc)
target_link_libraries(gpumuster PRIVATE cmd_cli)
add_executable(gpumuster-node cmd/node/main.cc)
target_link_libraries(gpumuster-node PRIVATE cmd_node)
foreach(program gpumuster gpumuster-node)
  target_precompile_headers(${program} REUSE_FROM common_headers)
endforeach()
