#pragma once

#include <optional>
#include <string_view>

#include "net/http_server.h"

namespace gpumuster::api {

/// The web page's files and the API's description, which are built into the program. Null for any other path.
std::optional<net::Reply> staticFile(std::string_view path);

}  // namespace gpumuster::api
