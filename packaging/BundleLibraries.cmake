# CPack runs this on the staged files. It gives the tarball the libraries whose versions differ among distributions.
# The C and C++ runtimes, zlib and OpenSSL stay the system's: NVIDIA's driver and the trusted authorities go with those.
if(NOT CPACK_GENERATOR STREQUAL "TGZ")
  return()
endif()

set(prefix ${CPACK_TEMPORARY_DIRECTORY})
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${prefix}/bin/gpumuster ${prefix}/bin/gpumuster-node
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^ld64" "^lib(c|m|gcc_s|stdc\\+\\+|z|ssl|crypto)\\.so")

file(MAKE_DIRECTORY ${prefix}/lib/gpumuster ${prefix}/share/doc/gpumuster/libraries)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${prefix}/lib/gpumuster/${name})
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${prefix}/share/doc/gpumuster/libraries/${name}.copyright)
  endif()
endforeach()
