#include <algorithm>

#include "akash/sdl/document.h"
#include "akash/sdl/scalars.h"
#include "base/text.h"
#include "model/labels.h"

namespace gpumuster::sdl {
namespace {

constexpr std::int64_t kMaxPort = 65535;
constexpr std::int64_t kMaxBodyBytes = 100 << 20;
constexpr std::int64_t kMaxProxyBufferBytes = 1 << 20;

// Zero means the default to Go, and zero to TypeScript.
void readOption(const Node& node, std::int64_t& option, Refusers ofMore, std::int64_t most, Reader& reader) {
  const auto value = reader.number(node);
  reader.expectWithin(ofMore, node, value, 0, most);
  if (value && (*value != 0 || reader.isTs())) option = *value;
}

void readTimeout(const Node& node, std::int64_t& option, Reader& reader) {
  if (!reader.isTs() || !isJsString(node))
    return readOption(node, option, reader.ifInUse(kGo), HttpOptions().readTimeout, reader);
  option = tsMilliseconds(node.text).value_or(-1);
  if (option < 0 || option > kMaxUint32) {
    reader.refuse(kTs, node, fmt::format("'{}' must be a duration of at most {} ms", node.key, kMaxUint32),
                  "write it like 60000 or 60s");
  }
}

void readProxy(const Node& node, HttpOptions& options, Reader& reader) {
  reader.record(node, {"buffer_size", "buffering_disable", "buffers_number", "buffers_size", "busy_buffers_size",
                       "connect_timeout"});
  options.proxyBufferingDisabled = reader.flag(node["buffering_disable"]);
  for (const auto& [key, name] :
       {std::pair("buffer_size", "bufferSize"), std::pair("buffers_number", "buffersNumber"),
        std::pair("buffers_size", "buffersSize"), std::pair("busy_buffers_size", "busyBuffersSize"),
        std::pair("connect_timeout", "connectTimeout")}) {
    if (const auto value = reader.number(node[key]).value_or(0); value != 0) options.proxy[name] = value;
  }
  const bool written = node["buffers_number"].isWritten() || node["buffers_size"].isWritten();
  if (written && !(options.proxy.contains("buffersNumber") && options.proxy.contains("buffersSize"))) {
    reader.refuse(kTs, node, "'buffers_number' and 'buffers_size' go together", "give both, above zero, or neither");
  }
}

HttpOptions readHttpOptions(const Node& node, Reader& reader) {
  HttpOptions options;
  reader.record(node, {"max_body_size", "read_timeout", "send_timeout", "next_tries", "next_timeout", "next_cases",
                       reader.isTs() ? "proxy" : "proxy_buffer_size"});
  readOption(node["max_body_size"], options.maxBodySize, reader.ifInUse(kBoth, kTs), kMaxBodyBytes, reader);
  readTimeout(node["read_timeout"], options.readTimeout, reader);
  readTimeout(node["send_timeout"], options.sendTimeout, reader);
  readOption(node["next_tries"], options.nextTries, kNeither, 0, reader);
  readOption(node["next_timeout"], options.nextTimeout, kNeither, 0, reader);
  if (reader.isTs()) {
    readProxy(node["proxy"], options, reader);
  } else {
    readOption(node["proxy_buffer_size"], options.proxyBufferSize, reader.ifInUse(kGo), kMaxProxyBufferBytes, reader);
  }

  const Node& list = node["next_cases"];
  const auto cases = reader.texts(list).value_or(std::vector<std::string>());
  for (const Node& item : list.children) {
    reader.expectOneOf(reader.ifInUse(kBoth, kTs), item,
                       {"error", "timeout", "500", "502", "503", "504", "403", "404", "429", "off"});
  }
  if (cases.size() > 1 && isAmong(cases, "off")) {
    reader.refuse(reader.ifInUse(kBoth, kTs), list, "'off' cannot stand beside other cases",
                  "remove 'off', or the others");
  }
  if (!cases.empty() || (reader.isTs() && !list.isNull())) options.nextCases = cases;
  return options;
}

Target readTarget(const Node& node, Reader& reader) {
  reader.record(node, {"service", "global", "ip"});
  Target target{&node, reader.text(node["service"]), reader.flag(node["global"]), reader.text(node["ip"])};
  if (target.ip.empty() && node["ip"].quoted)
    reader.refuse(kTs, node["ip"], "'ip' is empty", "name an endpoint, or leave it out");
  if (!target.ip.empty() && !target.global) {
    reader.refuse(reader.ifInUse(kBoth, kTs), node["ip"], "a leased IP must be global", "add 'global: true' beside it");
  }
  return target;
}

ExposeEntry readExpose(const Node& node, Reader& reader) {
  reader.record(node, {"port", "as", "proto", "accept", "to", "http_options"});
  const auto port = reader.number(reader.required(reader.ifInUse(kBoth, kTs), node, "port", "80"));
  reader.expectWithin(reader.ifInUse(kBoth, kTs), node["port"], port, 1, kMaxPort);
  const auto published = reader.number(node["as"]);
  reader.expectWithin(kTs, node["as"], published, 1, kMaxPort);
  const std::string proto = lowerCase(reader.text(node["proto"]));
  const bool knownToGo = proto.empty() || proto == "tcp" || proto == "udp";
  reader.expectOneOf(knownToGo ? kTs : reader.ifInUse(kBoth, kTs), node["proto"], {"tcp", "udp", "TCP", "UDP"});

  ExposeEntry entry{&node,
                    {.port = port.value_or(0),
                     .externalPort = published.value_or(0),
                     .proto = proto == "udp" ? "UDP" : "TCP",
                     .hosts = reader.texts(node["accept"]),
                     .http = readHttpOptions(node["http_options"], reader)}};
  for (const Node& host : node["accept"].children) {
    if (host.kind != Node::Kind::Scalar || isDnsSubdomain(host.text)) continue;
    reader.refuse(reader.ifInUse(kGo), host, "this is not a host name",
                  "write it in lower case, with no scheme, port, path or *");
  }
  for (const Node* target : reader.items(node["to"])) entry.targets.push_back(readTarget(*target, reader));
  return entry;
}

std::vector<Mount> readMounts(const Node& storage, Reader& reader) {
  std::vector<Mount> mounts;
  ByName<std::string> volumeByPath;
  for (const Node& node : reader.entries(storage)) {
    reader.record(node, {"mount", "readOnly"});
    const Node& path = reader.required(reader.ifInUse(kGo), node, "mount", "/data");
    mounts.push_back({node.key, reader.text(path), reader.flag(node["readOnly"])});
    if (path.kind == Node::Kind::Scalar && !path.text.starts_with('/')) {
      reader.refuse(reader.ifInUse(kBoth, kTs), path, "'mount' must be an absolute path", "begin it with /");
    } else if (const auto [other, isNew] = volumeByPath.emplace(path.text, node.key); !isNew) {
      reader.refuse(reader.ifInUse(kBoth), path.isNull() ? node : path,
                    fmt::format("the volume '{}' is mounted there already", other->second),
                    "give each volume a path of its own");
    }
  }
  std::ranges::sort(mounts, {}, &Mount::volume);
  return mounts;
}

std::optional<Params> readParams(const Node& node, Reader& reader) {
  if (!reader.record(node, {"storage", "permissions", "tee"})) return std::nullopt;
  Params params{readMounts(node["storage"], reader), reader.record(node["permissions"], {"read"})};
  const Node& read = node["permissions"]["read"];
  const auto mayRead = reader.texts(read).value_or(std::vector<std::string>());
  if (!mayRead.empty() || reader.isTs()) params.mayRead = mayRead;
  for (const Node& item : read.children) reader.expectOneOf(kTs, item, {"deployment", "logs", "events"});
  params.tee = reader.text(node["tee"]);
  reader.expectOneOf(params.tee.empty() ? kTs : reader.ifInUse(kBoth, kTs), node["tee"], {"cpu", "cpu-gpu"});
  return params;
}

std::optional<Credentials> readCredentials(const Node& node, bool isVersion20, Reader& reader) {
  if (!reader.record(node, {"host", "username", "password", "email"})) return std::nullopt;
  const auto field = [&](std::string_view key, std::ptrdiff_t shortest) {
    const bool optional = key == "email";
    const Node& value = reader.required(optional ? kNeither : reader.ifInUse(kBoth, kTs), node, key, "...");
    const std::string text = reader.text(value);
    const std::string_view trimmed = trim(text, " \t\r\n\v\f");
    if (value.kind == Node::Kind::Scalar && trimmed.empty() && !optional) {
      reader.refuse(reader.ifInUse(kGo), value, fmt::format("'{}' is blank", key),
                    "fill it in, or leave out 'credentials'");
    }
    if (value.kind == Node::Kind::Scalar &&
        std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }) < shortest) {
      reader.refuse(kTs, value, fmt::format("'{}' must have at least {}", key, counted(shortest, "character")),
                    "check that it is complete");
    }
    return reader.isTs() || isVersion20 ? text : std::string(trimmed);
  };
  Credentials credentials{field("host", 1), field("email", 5), field("username", 1), field("password", 6)};
  if (isVersion20 && !reader.isTs()) credentials.email.clear();
  return credentials;
}

}  // namespace

bool isServiceName(std::string_view name) {
  return !name.empty() && name[0] >= 'a' && name.back() != '-' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool hasValidEnvName(std::string_view assignment) {
  const std::string_view name = cut(assignment, "=").first;
  return !name.empty() && !isDigit(name[0]) && name != "." && !name.starts_with("..") &&
         std::ranges::all_of(name, isLabelCharacter);
}

ServiceEntry readService(const Node& node, bool isVersion20, Reader& reader) {
  if (!isServiceName(node.key)) {
    reader.refuseKey(reader.ifInUse(kGo), node, fmt::format("'{}' cannot name a service", node.key),
                     "use lower-case letters, digits and inner dashes, beginning with a letter");
  }
  reader.record(node, {"image", "command?", "args?", "env?", "expose?", "params", "credentials", "dependencies"});
  const Node& image = reader.required(reader.ifInUse(kBoth, kTs), node, "image", "NAME:TAG");
  ServiceEntry entry{&node,
                     {.name = node.key,
                      .image = reader.text(image),
                      .command = reader.texts(node["command"]),
                      .args = reader.texts(node["args"]),
                      .env = reader.texts(node["env"]),
                      .params = readParams(node["params"], reader),
                      .credentials = readCredentials(node["credentials"], isVersion20, reader)}};
  if (image.kind == Node::Kind::Scalar && image.text.empty()) {
    reader.refuse(reader.ifInUse(kBoth, kTs), image, "'image' is empty", "name one, such as nginx:1.27");
  }
  for (const Node& variable : node["env"].children) {
    if (variable.kind != Node::Kind::Scalar || !variable.key.empty() || hasValidEnvName(variable.text)) continue;
    reader.refuse(reader.ifInUse(kGo), variable, "this variable's name is not valid",
                  "write NAME=value, with letters, digits, _, - and . in the name, and no digit first");
  }
  for (const Node* expose : reader.items(node["expose"])) entry.exposes.push_back(readExpose(*expose, reader));
  for (const Node* dependency : reader.items(node["dependencies"])) {
    reader.record(*dependency, {"service"});
    reader.text((*dependency)["service"]);
  }
  return entry;
}

}  // namespace gpumuster::sdl
