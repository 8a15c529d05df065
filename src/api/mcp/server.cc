#include "api/mcp/server.h"

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"

namespace gpumuster::mcp {

struct Server::Outcome {
  Json result;
  /// Set instead of the result.
  Json error;
  int status = 200;
};

namespace {

constexpr std::string_view kStateless = "2026-07-28";
constexpr std::array kWithHandshake{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr int kParseError = -32700;
constexpr int kNoSuchMethod = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kHeaderMismatch = -32020;
constexpr int kUnsupportedVersion = -32022;
constexpr int kMaxDepth = 64;
constexpr std::size_t kMaxBatch = 32;
// The tools change only with the program.
constexpr int kCacheMilliseconds = 3'600'000;

const Json& member(const Json& object, const char* name) {
  static const Json kAbsent;
  return object.is_object() && object.contains(name) ? object[name] : kAbsent;
}

std::string textOf(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

Json rpcError(int code, const std::string& message) { return {{"code", code}, {"message", printable(message, 500)}}; }

Json supportedVersions() {
  Json versions = kWithHandshake;
  versions.insert(versions.begin(), kStateless);
  return versions;
}

Json unsupported(const std::string& version) {
  Json error = rpcError(kUnsupportedVersion, "that protocol version is not supported");
  error["data"] = {{"supported", supportedVersions()}, {"requested", printable(version, 100)}};
  return error;
}

std::optional<std::string> decodedHeader(const std::string& value) {
  if (!value.starts_with("=?base64?") || !value.ends_with("?=") || value.size() < 11) return value;
  return base64Decode(std::string_view(value).substr(9, value.size() - 11));
}

// Null if a request of the stateless era has all that it must.
Json statelessError(const std::string& method, const Json& params, const HttpHeaders* headers) {
  const Json& meta = member(params, "_meta");
  const std::string version = textOf(member(meta, kVersionKey));
  if (version.empty() || !member(meta, kCapabilitiesKey).is_object())
    return rpcError(kInvalidParams, fmt::format("params._meta must hold {} and {}", kVersionKey, kCapabilitiesKey));
  if (headers != nullptr && headers->protocolVersion != version)
    return rpcError(kHeaderMismatch, "the MCP-Protocol-Version header is missing, or unlike the body");
  if (version != kStateless) return unsupported(version);
  if (headers != nullptr && headers->method != method)
    return rpcError(kHeaderMismatch, "the Mcp-Method header is missing, or unlike the body");
  if (headers != nullptr && method == "tools/call" && decodedHeader(headers->name) != textOf(member(params, "name")))
    return rpcError(kHeaderMismatch, "the Mcp-Name header is missing, or unlike the body");
  return nullptr;
}

Json toolJson(const Tool& tool) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& one : tool.parameters) {
    schema["properties"][one.name] = {{"type", one.type}, {"description", one.description}};
    if (one.isRequired) schema["required"].push_back(one.name);
  }
  return {{"name", tool.name},
          {"title", tool.title},
          {"description", tool.description},
          {"inputSchema", std::move(schema)},
          {"annotations",
           {{"readOnlyHint", true}, {"destructiveHint", false}, {"idempotentHint", true}, {"openWorldHint", false}}}};
}

// Empty if they suit the tool. Null counts as left out, and is removed.
std::string checkArguments(const Tool& tool, Json& arguments) {
  Json given = Json::object();
  for (const auto& [name, value] : arguments.items()) {
    const auto parameter = std::ranges::find(tool.parameters, name, &Parameter::name);
    if (parameter == tool.parameters.end())
      return fmt::format("{} takes no argument '{}'", tool.name, printable(name, 100));
    if (value.is_null()) continue;
    if (parameter->type != value.type_name()) return fmt::format("'{}' must be a {}", name, parameter->type);
    given[name] = value;
  }
  for (const Parameter& one : tool.parameters) {
    if (one.isRequired && !given.contains(one.name))
      return fmt::format("{} needs the argument '{}'", tool.name, one.name);
  }
  arguments = std::move(given);
  return "";
}

Json serverInfo() { return {{"name", "gpumuster"}, {"version", GPUMUSTER_VERSION}}; }

bool hasUsableId(const Json& message) {
  return member(message, "id").is_string() || member(message, "id").is_number_integer();
}

}  // namespace

Json parseMessage(std::string_view text) {
  // An ordered object is searched from its start for each new key, so the number of keys needs a limit too.
  constexpr int kMaxKeys = 10'000;
  int keys = 0;
  bool isTooLarge = false;
  const auto limit = [&](int depth, Json::parse_event_t event, Json&) {
    isTooLarge = isTooLarge || depth > kMaxDepth || (event == Json::parse_event_t::key && ++keys > kMaxKeys);
    return !isTooLarge;
  };
  Json message = Json::parse(text, limit, false);
  return isTooLarge ? Json(Json::value_t::discarded) : message;
}

std::string errorMessage(int code, const std::string& message) {
  return toJsonText({{"jsonrpc", "2.0"}, {"id", nullptr}, {"error", rpcError(code, message)}});
}

Server::Outcome Server::callTool(const Json& params, CallTool call) const {
  const std::string name = textOf(member(params, "name"));
  const auto tool = std::ranges::find(tools_, name, &Tool::name);
  Json arguments = member(params, "arguments").is_null() ? Json::object() : member(params, "arguments");
  if (tool == tools_.end())
    return {.error = rpcError(kInvalidParams, fmt::format("there is no tool '{}'", printable(name, 128)))};
  if (!arguments.is_object()) return {.error = rpcError(kInvalidParams, "'arguments' must be an object")};
  const std::string problem = checkArguments(*tool, arguments);
  ToolResult called = problem.empty() ? call(*tool, arguments) : ToolResult{problem, nullptr, true};
  Json result = {{"content", Json::array({{{"type", "text"}, {"text", std::move(called.text)}}})},
                 {"isError", called.isError}};
  if (called.structured.is_object()) result["structuredContent"] = std::move(called.structured);
  return {std::move(result)};
}

Server::Outcome Server::dispatch(const std::string& method, const Json& params, bool isStateless, CallTool call) const {
  const Json capabilities = {{"tools", Json::object()}};
  const auto cacheable = [&](Json result) -> Outcome {
    if (isStateless) result.update({{"ttlMs", kCacheMilliseconds}, {"cacheScope", "public"}});
    return {std::move(result)};
  };
  if (method == "tools/call") return callTool(params, call);
  if (method == "tools/list" && !member(params, "cursor").is_null())
    return {.error = rpcError(kInvalidParams, "the list has only one page")};
  if (method == "tools/list") return cacheable({{"tools", jsonArray(tools_, toolJson)}});
  if (method == "server/discover")
    return cacheable(
        {{"supportedVersions", supportedVersions()}, {"capabilities", capabilities}, {"instructions", instructions_}});
  if (method == "ping" && !isStateless) return {Json::object()};
  if (method != "initialize" || isStateless)
    return {.error = rpcError(kNoSuchMethod, fmt::format("there is no method '{}'", printable(method, 100))),
            .status = isStateless ? 404 : 200};
  const std::string asked = textOf(member(params, "protocolVersion"));
  if (asked.empty()) return {.error = rpcError(kInvalidParams, "'protocolVersion' is missing")};
  return {{{"protocolVersion", isAmong(kWithHandshake, asked) ? asked : kWithHandshake.front()},
           {"capabilities", capabilities},
           {"serverInfo", serverInfo()},
           {"instructions", instructions_}}};
}

// With neither a result nor an error, nothing is to be sent.
Server::Outcome Server::answerOne(const Json& message, const HttpHeaders* headers, CallTool call) const {
  const std::string method = textOf(member(message, "method"));
  const Json& params = member(message, "params");
  const bool isResponse =
      message.is_object() && !message.contains("method") && (message.contains("result") || message.contains("error"));
  if (textOf(member(message, "jsonrpc")) != "2.0" ||
      (!isResponse && (method.empty() || (message.contains("id") && !hasUsableId(message)))))
    return {
        .error = rpcError(kInvalidRequest, "this is not a JSON-RPC 2.0 request with a method and a text or integer id"),
        .status = 400};
  if (isResponse || !message.contains("id")) return {.status = 202};
  if (!params.is_null() && !params.is_object())
    return {.error = rpcError(kInvalidParams, "'params' must be an object"), .status = 400};

  const std::string announced = headers != nullptr ? headers->protocolVersion : "";
  const bool isStateless = !member(member(params, "_meta"), kVersionKey).is_null() ||
                           !member(member(params, "_meta"), kCapabilitiesKey).is_null() ||
                           method == "server/discover" || (announced == kStateless && method != "initialize");
  Json error = isStateless ? statelessError(method, params, headers) : Json();
  if (!isStateless && !announced.empty() && !isAmong(kWithHandshake, announced) && method != "initialize")
    error = unsupported(announced);
  if (!error.is_null()) return {.error = std::move(error), .status = 400};

  Outcome outcome;
  try {
    outcome = dispatch(method, params, isStateless, call);
  } catch (const std::exception& failure) {
    return {.error = rpcError(kInternalError, failure.what()), .status = 500};
  }
  if (isStateless && outcome.error.is_null())
    outcome.result.update(
        {{"resultType", "complete"}, {"_meta", {{"io.modelcontextprotocol/serverInfo", serverInfo()}}}});
  return outcome;
}

Answer Server::answer(const Json& message, const HttpHeaders* headers, CallTool call) const {
  if (message.is_discarded()) return {400, errorMessage(kParseError, "this is not JSON, or is nested too deeply")};
  const auto respond = [&](const Json& request) -> Answer {
    Outcome outcome = answerOne(request, headers, call);
    if (outcome.result.is_null() && outcome.error.is_null()) return {outcome.status, ""};
    Json response = {{"jsonrpc", "2.0"}, {"id", hasUsableId(request) ? request["id"] : Json()}};
    const bool failed = !outcome.error.is_null();
    response[failed ? "error" : "result"] = std::move(failed ? outcome.error : outcome.result);
    return {outcome.status, toJsonText(response)};
  };
  if (!message.is_array()) return respond(message);
  const bool takesBatches =
      headers == nullptr || headers->protocolVersion.empty() || headers->protocolVersion == "2025-03-26";
  if (!takesBatches || message.empty() || message.size() > kMaxBatch)
    return {400, errorMessage(kInvalidRequest, "a batch takes protocol version 2025-03-26, and from 1 to 32 messages")};
  std::vector<std::string> bodies;
  for (const Json& request : message) bodies.push_back(respond(request).body);
  std::erase(bodies, "");
  return bodies.empty() ? Answer{202, ""} : Answer{200, '[' + join(bodies, ",") + ']'};
}

}  // namespace gpumuster::mcp
