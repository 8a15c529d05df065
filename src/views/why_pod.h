#pragma once

#include <string>

#include "base/function_ref.h"
#include "fit/supply.h"
#include "views/roll_call.h"

namespace gpumuster::views {

/// Why the pod "NAMESPACE/NAME" has no GPU, or which it has. `supply` is called only for one that is unbound. Fails
/// with NotFound if the picture has no such pod.
Result<std::string> renderWhyPod(std::string_view name, const Picture& picture,
                                 FunctionRef<Shared<fit::Supply>()> supply, Format format);

}  // namespace gpumuster::views
