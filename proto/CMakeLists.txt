set(protos akash/attribute akash/inventory akash/provider health/health k8s/quantity)
set(out ${CMAKE_CURRENT_BINARY_DIR})
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE inputs)
foreach(proto IN LISTS protos)
  list(APPEND generated ${out}/${proto}.pb.cc ${out}/${proto}.pb.h)
endforeach()
foreach(service akash/inventory akash/provider)
  list(APPEND generated ${out}/${service}.grpc.pb.cc ${out}/${service}.grpc.pb.h)
endforeach()

add_custom_command(
  OUTPUT ${generated}
  COMMAND ${PROTOC} --cpp_out=${out} --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${inputs}
  DEPENDS ${inputs}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_custom_target(akash_wire_sources DEPENDS ${generated})

add_library(akash_wire STATIC ${generated})
add_dependencies(akash_wire akash_wire_sources)
target_include_directories(akash_wire SYSTEM PUBLIC ${out})
target_link_libraries(akash_wire PUBLIC grpc_libraries)
set_target_properties(akash_wire PROPERTIES UNITY_BUILD OFF)
target_compile_options(akash_wire PRIVATE -w)
