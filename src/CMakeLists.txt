gpumuster_module(base
  USES fmt::fmt nlohmann_json::nlohmann_json tl::expected Threads::Threads
  PRIVATE OpenSSL::Crypto PkgConfig::yaml simdjson::simdjson ZLIB::ZLIB)
target_compile_definitions(base PUBLIC GPUMUSTER_VERSION="${PROJECT_VERSION}")
gpumuster_module(model USES base)

# The edges.
gpumuster_module(net USES base PRIVATE Boost::headers OpenSSL::SSL)
gpumuster_module(kube USES model net)
gpumuster_module(host USES health nfd PRIVATE ${CMAKE_DL_LIBS} PkgConfig::nghttp2)
target_include_directories(host SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

# The decisions: no I/O, and no clock of their own.
gpumuster_module(catalog USES model)
gpumuster_module(ledger USES catalog)
gpumuster_module(health USES model)
gpumuster_module(witness USES health PRIVATE pugixml::pugixml)
gpumuster_module(triage USES health ledger)
gpumuster_module(akash USES ledger PRIVATE PkgConfig::re2)
gpumuster_module(templates USES base PRIVATE PkgConfig::re2)
gpumuster_module(nfd USES model templates PRIVATE PkgConfig::re2)
# The daemon needs a few files of these two. Compiled together with the rest, they would have it load RE2.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  set_target_properties(templates nfd PROPERTIES UNITY_BUILD OFF)
endif()
gpumuster_module(labels USES akash nfd)
gpumuster_module(sdl USES model)
gpumuster_module(fit USES akash sdl)
gpumuster_module(audit USES labels triage witness)

gpumuster_module(sources USES audit fit host kube)
gpumuster_module(views USES audit fit)
gpumuster_module(mcp USES base)
gpumuster_module(serve USES mcp sources views PRIVATE akash_wire web_files)

gpumuster_module(apps/common USES host net CLI11::CLI11)
gpumuster_module(apps/node USES apps_common kube)
gpumuster_module(apps/controller USES apps_common labels serve sources)
gpumuster_module(apps/cli USES apps_controller)

add_executable(gpumuster apps/cli/main.cc)
target_link_libraries(gpumuster PRIVATE apps_cli)
add_executable(gpumuster-node apps/node/main.cc)
target_link_libraries(gpumuster-node PRIVATE apps_node)
