# Nearly every file includes these, so they are parsed once.
add_library(common_headers OBJECT ${CMAKE_CURRENT_LIST_DIR}/empty.cc)
target_link_libraries(common_headers PUBLIC fmt::fmt nlohmann_json::nlohmann_json tl::expected Threads::Threads)
set(COMMON_HEADERS
  <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional> <future> <list> <map> <memory> <mutex> <optional>
  <ranges> <set> <span> <stop_token> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>
  <fmt/format.h> <nlohmann/json.hpp> <tl/expected.hpp>)
target_precompile_headers(common_headers PRIVATE ${COMMON_HEADERS})

# gpumuster_module(<folder> [EXCEPT <subfolder>...] [USES <target>...] [PRIVATE <target>...])
#
# Makes the static library of one folder under src/; "cmd/node" becomes the target cmd_node. EXCEPT names the
# subfolders that are modules of their own. A module's headers are reachable only through links in an include
# directory of its own, so including a folder that USES does not lead to fails to compile. A main.cc is left for
# add_executable.
function(gpumuster_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCEPT;USES;PRIVATE")
  string(REPLACE "/" "_" target ${folder})
  set(root ${PROJECT_SOURCE_DIR}/src/${folder})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.cc ${root}/*.h)
  foreach(subfolder IN LISTS arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX "^${subfolder}/")
  endforeach()

  set(include_dir ${PROJECT_BINARY_DIR}/modules/${target})
  file(REMOVE_RECURSE ${include_dir})
  foreach(file IN LISTS files)
    if(file MATCHES "\\.h$")
      get_filename_component(parent ${include_dir}/${folder}/${file} DIRECTORY)
      file(MAKE_DIRECTORY ${parent})
      file(CREATE_LINK ${root}/${file} ${include_dir}/${folder}/${file} SYMBOLIC)
    elseif(NOT file STREQUAL "main.cc")
      list(APPEND sources ${root}/${file})
    endif()
  endforeach()

  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${include_dir})
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  target_precompile_headers(${target} REUSE_FROM common_headers)
endfunction()
