#pragma once

#include "api/backend.h"

namespace gpumuster::cmd {

/// MCP on standard input and output, a message to a line. It ends with its input, once it has answered all of that.
Result<> runMcp(api::Backend backend);

}  // namespace gpumuster::cmd
