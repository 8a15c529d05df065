#pragma once

#include <string>

#include "api/mcp/server.h"

namespace gpumuster::mcp {

constexpr std::size_t kMaxTextBytes = 24 << 10;
constexpr std::size_t kMaxStructuredBytes = 48 << 10;

/// A result that fits a model's context however large the fleet. The text keeps its first lines, and each list its
/// first entries. Both say what is left out: the object in `truncated`, by each list's path.
ToolResult bounded(std::string markdown, const Json& structured);

}  // namespace gpumuster::mcp
