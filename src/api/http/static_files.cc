#include "api/http/static_files.h"

#include <algorithm>
#include <array>

// web/CMakeLists.txt assembles these from its files. Each ends in a NUL.
extern "C" const char gpumuster_index_html[], gpumuster_app_js[], gpumuster_app_css[];

namespace gpumuster::api {

std::optional<net::Reply> staticFile(std::string_view path) {
  struct File {
    std::string_view path;
    const char* text;
    const char* type;
  };
  static constexpr auto kFiles = std::to_array<File>({
      {"/", gpumuster_index_html, "text/html; charset=utf-8"},
      {"/app.js", gpumuster_app_js, "text/javascript; charset=utf-8"},
      {"/app.css", gpumuster_app_css, "text/css; charset=utf-8"},
  });
  const auto* file = std::ranges::find(kFiles, path, &File::path);
  if (file == kFiles.end()) return std::nullopt;
  return net::Reply{.body = file->text,
                    .contentType = file->type,
                    .headers = {{"Content-Security-Policy",
                                 "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"},
                                {"Referrer-Policy", "no-referrer"}}};
}

}  // namespace gpumuster::api
