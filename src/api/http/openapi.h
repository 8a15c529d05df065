#pragma once

#include "base/json.h"

namespace gpumuster::api {

/// The description of /api/v1, made from the views. Its components also have the answers of views without a route.
Json openApiDocument();

}  // namespace gpumuster::api
