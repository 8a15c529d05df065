#include "akash/sdl/wire.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/sha256.h"

namespace gpumuster::sdl {
namespace {

Json attributesJson(const Attributes& attributes) {
  return jsonArray(attributes, [](const Attribute& one) { return Json{{"key", one.key}, {"value", one.value}}; });
}

Json withAmount(Json object, const char* key, std::int64_t amount, const Attributes& attributes = {}) {
  object[key]["val"] = std::to_string(amount);
  if (!attributes.empty()) object["attributes"] = attributesJson(attributes);
  return object;
}

Json nullIfEmpty(Json list) { return list.empty() ? Json() : std::move(list); }

Json needsJson(const Needs& needs) {
  const auto volume = [](const Volume& one) {
    return withAmount({{"name", one.name}}, "size", one.bytes, one.attributes);
  };
  const auto endpoint = [](const Endpoint& one) {
    Json object;
    if (one.kind != Endpoint::Kind::SharedHttp) object["kind"] = static_cast<int>(one.kind);
    object["sequence_number"] = one.number;
    return object;
  };
  return {{"id", needs.id},
          {"cpu", withAmount({}, "units", needs.millicores, needs.cpuAttributes)},
          {"memory", withAmount({}, "size", needs.memoryBytes)},
          {"storage", nullIfEmpty(jsonArray(needs.volumes, volume))},
          {"gpu", withAmount({}, "units", needs.gpus, needs.gpuAttributes)},
          {"endpoints", jsonArray(needs.endpoints, endpoint)}};
}

Json exposeJson(const Expose& expose) {
  const HttpOptions& http = expose.http;
  Json options{{"maxBodySize", http.maxBodySize}, {"readTimeout", http.readTimeout}, {"sendTimeout", http.sendTimeout},
               {"nextTries", http.nextTries},     {"nextTimeout", http.nextTimeout}, {"nextCases", http.nextCases}};
  if (http.proxyBufferSize != 0) options["proxyBufferSize"] = http.proxyBufferSize;
  if (http.proxyBufferingDisabled) options["proxy"]["bufferingDisable"] = true;
  for (const auto& [name, value] : http.proxy) options["proxy"][name] = value;
  return {{"port", expose.port},
          {"externalPort", expose.externalPort},
          {"proto", expose.proto},
          {"service", expose.service},
          {"global", expose.global},
          {"hosts", orNull(expose.hosts)},
          {"httpOptions", std::move(options)},
          {"ip", expose.ip},
          {"endpointSequenceNumber", expose.ipNumber}};
}

Json paramsJson(const Params& params) {
  const auto mount = [](const Mount& one) {
    return Json{{"name", one.volume}, {"mount", one.path}, {"readOnly", one.readOnly}};
  };
  Json object;
  object["storage"] = nullIfEmpty(jsonArray(params.mounts, mount));
  if (params.hasPermissions) object["permissions"] = Json::object();
  if (params.hasPermissions && params.mayRead) object["permissions"]["read"] = *params.mayRead;
  if (!params.tee.empty()) object["tee"] = {{"type", params.tee}, {"attestation", true}};
  return object;
}

// Compact, with the keys sorted at every level.
void appendSorted(const Json& value, std::string& out) {
  if (!value.is_structured()) {
    out += toJsonText(value);
    return;
  }
  std::vector<Json::const_iterator> members;
  for (auto member = value.begin(); member != value.end(); ++member) members.push_back(member);
  if (value.is_object()) std::ranges::sort(members, [](const auto& a, const auto& b) { return a.key() < b.key(); });
  out += value.is_object() ? '{' : '[';
  for (const auto& member : members) {
    if (&member != members.data()) out += ',';
    if (value.is_object()) out += '"' + member.key() + "\":";
    appendSorted(*member, out);
  }
  out += value.is_object() ? '}' : ']';
}

}  // namespace

Json serviceJson(const Service& service) {
  Json object{{"name", service.name},
              {"image", service.image},
              {"command", orNull(service.command)},
              {"args", orNull(service.args)},
              {"env", orNull(service.env)},
              {"resources", needsJson(service.needs)},
              {"count", service.count},
              {"expose", jsonArray(service.exposes, exposeJson)}};
  if (service.params) object["params"] = paramsJson(*service.params);
  const auto& login = service.credentials;
  object["credentials"] = login ? Json{{"host", login->host},
                                       {"email", login->email},
                                       {"username", login->username},
                                       {"password", login->password}}
                                : Json();
  if (!service.interconnectGroup.empty()) object["interconnectGroup"] = service.interconnectGroup;
  return object;
}

Json manifestJson(const Deployment& deployment) {
  return jsonArray(deployment.groups, [](const Group& group) {
    return Json{{"name", group.name}, {"services", jsonArray(group.services, serviceJson)}};
  });
}

Json groupsJson(const Deployment& deployment) {
  const auto unit = [](const Unit& one) {
    return Json{{"resource", needsJson(one.needs)},
                {"count", one.count},
                {"price", one.price ? Json{{"denom", one.price->denom}, {"amount", one.price->amount}} : Json()}};
  };
  return jsonArray(deployment.groups, [&](const Group& group) {
    const Json signers{{"all_of", orNull(group.signedByAll)}, {"any_of", orNull(group.signedByAny)}};
    return Json{
        {"name", group.name},
        {"requirements", {{"signed_by", signers}, {"attributes", nullIfEmpty(attributesJson(group.attributes))}}},
        {"resources", jsonArray(group.units, unit)}};
  });
}

std::string hashedText(const Deployment& deployment, Dialect dialect) {
  std::string sorted;
  appendSorted(manifestJson(deployment), sorted);
  // Go's encoder escapes these, to be safe in HTML. The TypeScript library imitates it for the first three.
  std::string escaped;
  for (std::string_view rest = sorted; !rest.empty();) {
    const bool separator = dialect == Dialect::Go && (rest.starts_with("\u2028") || rest.starts_with("\u2029"));
    if (separator) {
      escaped += rest.starts_with("\u2028") ? "\\u2028" : "\\u2029";
    } else if (rest[0] == '<' || rest[0] == '>' || rest[0] == '&') {
      escaped += fmt::format("\\u{:04x}", static_cast<int>(rest[0]));
    } else {
      escaped += rest[0];
    }
    rest.remove_prefix(separator ? 3 : 1);
  }
  return escaped;
}

std::string versionOf(const Deployment& deployment, Dialect dialect) {
  return sha256Hex(hashedText(deployment, dialect));
}

}  // namespace gpumuster::sdl
