#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/json.h"

// The Model Context Protocol's tools, in both its eras: with a handshake up to 2025-11-25, and stateless from
// 2026-07-28. It keeps no state in either.
namespace gpumuster::mcp {

constexpr std::size_t kMaxMessageBytes = 1 << 20;

struct Parameter {
  std::string name;
  /// "string" or "boolean".
  std::string type;
  std::string description;
  bool isRequired = false;
};

/// It only reads.
struct Tool {
  std::string name;
  std::string title;
  std::string description;
  std::vector<Parameter> parameters;
};

struct ToolResult {
  std::string text;
  /// An object, or null.
  Json structured;
  bool isError = false;
};

/// The arguments have been checked against the tool's parameters.
using CallTool = FunctionRef<ToolResult(const Tool&, const Json& arguments)>;

/// Each is empty if it is absent.
struct HttpHeaders {
  std::string protocolVersion;
  std::string method;
  std::string name;
};

struct Answer {
  /// For HTTP.
  int status = 200;
  /// On one line; empty if nothing is to be sent.
  std::string body;
};

/// Discarded if it is not JSON, or is nested too deeply.
Json parseMessage(std::string_view text);

class Server {
 public:
  Server(std::vector<Tool> tools, std::string instructions)
      : tools_(std::move(tools)), instructions_(std::move(instructions)) {}

  /// `headers` is null on standard input. Thread-safe.
  [[nodiscard]] Answer answer(const Json& message, const HttpHeaders* headers, CallTool call) const;

 private:
  struct Outcome;

  [[nodiscard]] Outcome answerOne(const Json& message, const HttpHeaders* headers, CallTool call) const;
  [[nodiscard]] Outcome dispatch(const std::string& method, const Json& params, bool isStateless, CallTool call) const;
  [[nodiscard]] Outcome callTool(const Json& params, CallTool call) const;

  std::vector<Tool> tools_;
  std::string instructions_;
};

/// A JSON-RPC error that belongs to no request.
std::string errorMessage(int code, const std::string& message);

constexpr int kInvalidRequest = -32600;
constexpr int kInternalError = -32603;

}  // namespace gpumuster::mcp
