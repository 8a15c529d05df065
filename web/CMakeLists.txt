# The library web_files holds the page, for src/api/http/static_files.cc.
find_program(ESBUILD esbuild REQUIRED)
find_program(NPM npm REQUIRED)

# Only Preact: the linter and the type checker are for scripts/lint.
set(manifests ${CMAKE_CURRENT_SOURCE_DIR}/package.json ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json)
add_custom_command(
  OUTPUT node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS ${manifests})

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT app.js app.css
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${CMAKE_CURRENT_BINARY_DIR}/node_modules ${ESBUILD} app=${CMAKE_CURRENT_SOURCE_DIR}/src/main.tsx
          --bundle --minify --format=esm --target=es2020 --jsx=automatic --jsx-import-source=preact --log-level=warning
          --outdir=${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${page_sources} tsconfig.json node_modules/.package-lock.json)

set(files ${CMAKE_CURRENT_SOURCE_DIR}/index.html ${CMAKE_CURRENT_BINARY_DIR}/app.js
          ${CMAKE_CURRENT_BINARY_DIR}/app.css)
add_custom_command(
  OUTPUT web_files.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=web_files.cc -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
add_library(web_files STATIC web_files.cc)
set_target_properties(web_files PROPERTIES UNITY_BUILD OFF)
