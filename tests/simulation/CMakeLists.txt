find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS context)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(simulation OBJECT ${sources} ../unit/support/temp_tree.cc)
target_link_libraries(simulation PUBLIC akash_grpc api_metrics cmd_node controllers Boost::context)
target_precompile_headers(simulation REUSE_FROM common_headers)

add_executable(simulate)
target_link_libraries(simulate PRIVATE simulation)
add_test(NAME Simulation.HealsAndDoesNoHarm COMMAND simulate --seeds 500)
add_test(NAME Simulation.RepairsWithinItsBounds COMMAND simulate --repair --seeds 200)

# Makes simulate_NAME, in which one piece of one source is replaced, and a test that the simulation catches it.
function(plant_bug name source right wrong verdict)
  set(original ${PROJECT_SOURCE_DIR}/src/${source})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${right}" "${wrong}" planted "${text}")
  if(planted STREQUAL text)
    message(FATAL_ERROR "The bug ${name} cannot be planted: src/${source} no longer has '${right}'")
  endif()
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "@planted@" @ONLY)
  add_executable(simulate_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(simulate_${name} PRIVATE simulation)
  target_precompile_headers(simulate_${name} REUSE_FROM common_headers)
  # The first definition wins, and the libraries come last.
  target_link_options(simulate_${name} PRIVATE LINKER:--allow-multiple-definition)
  add_test(NAME Simulation.Catches.${name} COMMAND simulate_${name} --seeds 500 --max-failures 1 --jobs 1 ${ARGN})
  set_tests_properties(Simulation.Catches.${name} PROPERTIES PASS_REGULAR_EXPRESSION "fails at [^\n]*${verdict}")
endfunction()

# After a gap, it watches on from the new list's version and keeps the objects that it had.
plant_bug(missed_relist kube/watcher.cc
  [[version_ = lister_.version();]]
  [[if (!std::exchange(version_, lister_.version()).empty()) { lister_.take(); state_ = State::Watching; return {}; }]]
  "does not heal")
# It writes as soon as it has the Nodes.
plant_bug(removal_before_sync cluster/live_fleet.cc
  [[const auto gap = fleetGap();]]
  [[const auto gap = gapIn(kindOf<Node>());]]
  "removed without cause")
# Each event of a pod adds to its node's use, and only a deletion subtracts.
plant_bug(counter_on_events cluster/fleet_store.cc
  [[remove(kept.kind(), key);]]
  [[kept.kind() == kindOf<Pod>() ? void(index(kindOf<Pod>()).erase(kept)) : remove(kept.kind(), key);]]
  "where a fresh start gives")
# After a break in the connection, it watches on from the version that it had.
plant_bug(unseen_restore kube/watcher.cc
  [[if (state_ == State::Probing) {]]
  [[if (state_ == State::Probing && lasted > kUntilWoken) {]]
  "does not heal")

# A daemon does what is asked even if the failure has ended.
plant_bug(replayed_request cmd/node/repair_agent.cc
  [[stands) ? "" : "the failure has ended";]]
  [[stands) ? "" : "";]]
  "after it has recovered" --repair)
# A slot is given up before its Node shows the repair.
plant_bug(early_release repair/budget.cc
  [[repair->number < slot.number) return true;]]
  [[repair->number < slot.number) return false;]]
  "a bound is passed" --repair)
