#pragma once

#include <stop_token>

#include "mcp/server.h"
#include "serve/backend.h"
#include "serve/fit_route.h"
#include "serve/gate.h"

namespace gpumuster::serve {

/// gpumuster's MCP tools. Thread-safe.
class Toolbox {
 public:
  explicit Toolbox(Backend backend);

  /// `headers` is null on standard input.
  mcp::Answer answer(const Json& message, const mcp::HttpHeaders* headers, const Permit& permit,
                     const std::stop_token& stop);

 private:
  Result<mcp::ToolResult> call(const std::string& name, const Json& arguments, const Permit& permit,
                               const std::stop_token& stop);
  Result<mcp::ToolResult> checkFit(const Json& arguments);

  const Backend backend_;
  const mcp::Server server_;
  FitRoute fit_;
};

}  // namespace gpumuster::serve
