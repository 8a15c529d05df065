#pragma once

#include "serve/backend.h"

namespace gpumuster::apps {

/// MCP on standard input and output, a message to a line. It ends with its input, once it has answered all of that.
Result<> runMcp(serve::Backend backend);

}  // namespace gpumuster::apps
