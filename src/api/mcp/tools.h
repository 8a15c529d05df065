#pragma once

#include <stop_token>

#include "api/backend.h"
#include "api/mcp/server.h"
#include "api/permit.h"

namespace gpumuster::api {

/// The views as MCP's tools. Thread-safe.
class McpTools {
 public:
  explicit McpTools(Backend backend);

  /// `headers` is null on standard input.
  [[nodiscard]] mcp::Answer answer(const Json& message, const mcp::HttpHeaders* headers, const Permit& permit,
                                   const std::stop_token& stop) const;

 private:
  const Backend backend_;
  const mcp::Server server_;
};

}  // namespace gpumuster::api
