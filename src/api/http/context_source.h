#pragma once

#include <functional>

#include "api/view_context.h"
#include "base/error.h"

namespace gpumuster::api {

/// The fleet as it is now; an error, with the reason, while it is incomplete or too old to act on. Thread-safe.
using ContextSource = std::function<Result<ViewContext>()>;

}  // namespace gpumuster::api
