#include "api_server.h"

#include <algorithm>

#include "base/text.h"
#include "kube/collection.h"
#include "net/url.h"

namespace gpumuster::simulation {
namespace {

// As a merge patch, but conditions merge by their type.
void mergeStrategically(Json& object, Json patch) {
  Json& conditions = object["status"]["conditions"];
  for (const Json& entry : patch["status"]["conditions"]) {
    auto same = std::find_if(conditions.begin(), conditions.end(),
                             [&](const Json& one) { return one["type"] == entry["type"]; });
    if (same == conditions.end()) same = conditions.insert(same, Json::object());
    entry.contains("$patch") ? void(conditions.erase(same)) : same->merge_patch(entry);
  }
  patch["status"].erase("conditions");
  object.merge_patch(patch);
}

Json stampOf(std::string_view manager, WallTime now) {
  return Json::array({{{"manager", manager},
                       {"time", formatTimestamp(std::chrono::floor<std::chrono::seconds>(now))},
                       {"fieldsV1", {{"f:spec", {{"f:renewTime", Json::object()}}}}}}});
}

std::string eventFor(const Store::Change& change, bool wasSelected, bool isSelected) {
  if (isSelected)
    return fmt::format(R"({{"type":"{}","object":{}}})", wasSelected ? "MODIFIED" : "ADDED", change.after->text);
  Json last = change.before->object;
  last["metadata"]["resourceVersion"] = std::to_string(change.version);
  return toJsonText({{"type", "DELETED"}, {"object", std::move(last)}});
}

}  // namespace

Error refusal(int code) { return kube::errorFromStatus(code, R"({"message":"simulated"})"); }

Target Target::of(std::string_view path) {
  Target target;
  for (const auto parameter : split(cut(path, "?").second, "&"))
    target.query.emplace(cut(parameter, "=").first, net::percentDecode(cut(parameter, "=").second));
  const auto parts = split(cut(path, "?").first, "/");
  std::size_t at = parts.front() == "api" ? 2 : 3;
  if (parts[at] == "namespaces" && parts.size() > at + 2) {
    target.namespaceName = parts[at + 1];
    at += 2;
  }
  target.plural = parts[at];
  if (parts.size() > at + 1) target.name = parts[at + 1];
  if (parts.size() > at + 2) target.subresource = parts[at + 2];
  for (const kube::Kind& kind : kube::allKinds()) {
    if (!target.kind && kind.plural == target.plural && kind.id != kindOf<ClusterPolicy>()) target.kind = kind.id;
  }
  return target;
}

bool Target::selects(const Shared<Stored>& stored) const {
  if (!stored) return false;
  const Json& metadata = stored->object["metadata"];
  const auto label = labelValue(query, "labelSelector");
  if (!label.empty() && !(metadata.contains("labels") && metadata["labels"].contains(label))) return false;
  const auto fields = labelValue(query, "fieldSelector");
  if (fields.starts_with("metadata.name="))
    return metadata["name"].get_ref<const std::string&>() == cut(fields, "=").second;
  if (const auto node = cut(fields, "spec.nodeName=").second;
      !node.empty() && stored->object["spec"]["nodeName"] != std::string(node))
    return false;
  return !contains(fields, "status.phase!=Succeeded") || stored->object["status"]["phase"] != "Succeeded";
}

std::uint64_t Target::number(std::string_view parameter) const {
  return static_cast<std::uint64_t>(parseInteger(labelValue(query, parameter)).value_or(0));
}

Result<std::string> ApiServer::answer(const Target& target, const kube::Call& call) {
  if (!target.kind) return target.plural == "events" ? Result<std::string>("{}") : refusal(404);
  isAnswering = true;
  auto reply = target.subresource == "eviction" ? evict(target, call) : write(*target.kind, target, call);
  isAnswering = false;
  return reply;
}

// A pod with the label `protected` has a budget that allows nothing.
Result<std::string> ApiServer::evict(const Target& target, const kube::Call& call) {
  const auto stored = store_.get(kindOf<Pod>(), objectKey(target.namespaceName, target.name));
  if (!stored) return refusal(404);
  Json pod = stored->object;
  Json& metadata = pod["metadata"];
  if (Json::parse(call.body)["deleteOptions"]["preconditions"]["uid"] != metadata["uid"]) return refusal(409);
  if (metadata["labels"].contains("protected")) return refusal(429);
  metadata.emplace("deletionTimestamp", formatTimestamp(scheduler_.wallTime() + 30s));
  return store_.put(kindOf<Pod>(), std::move(pod))->text;
}

Result<std::string> ApiServer::write(ObjectKind kind, const Target& target, const kube::Call& call) {
  Json body = call.body.empty() ? Json() : Json::parse(call.body);
  const bool isWhole = call.method == "POST" || call.method == "PUT" || call.contentType == kube::kApplyPatch;
  if (isWhole && !target.namespaceName.empty()) body["metadata"]["namespace"] = target.namespaceName;
  const std::string key = isWhole ? keyOf(body) : objectKey(target.namespaceName, target.name);
  const auto stored = store_.get(kind, key);
  if (call.method == "POST" && stored) return refusal(409);
  if (call.method == "PUT" && !stored) return refusal(404);
  if (isWhole) {
    const std::string version = body["metadata"].value("resourceVersion", "");
    if (!version.empty() && (!stored || version != stored->object["metadata"].value("resourceVersion", "")))
      return refusal(409);
    if (kind == kindOf<Heartbeat>() && call.method == "PATCH")
      body["metadata"]["managedFields"] = stampOf(labelValue(target.query, "fieldManager"), scheduler_.wallTime());
    return store_.put(kind, std::move(body))->text;
  }
  if (!stored) return refusal(404);
  if (call.method == "GET" || target.query.contains("dryRun")) return stored->text;

  Json object = stored->object;
  if (body.is_array()) {
    const Json& test = body.front();
    if (object[Json::json_pointer(test["path"].get<std::string>())] != test["value"]) return refusal(422);
    return store_.put(kind, object.patch(body))->text;
  }
  if (call.method == "DELETE") {
    if (body["preconditions"]["uid"] != object["metadata"]["uid"]) return refusal(409);
    store_.erase(kind, key);
    return stored->text;
  }
  const Json& version = body["metadata"]["resourceVersion"];
  if (!version.is_null() && version != object["metadata"]["resourceVersion"]) return refusal(409);
  call.contentType == kube::kMergePatch ? object.merge_patch(body) : mergeStrategically(object, std::move(body));
  return store_.put(kind, std::move(object))->text;
}

Result<std::string> ApiServer::list(const Target& target, std::size_t pageSize, std::uint64_t cacheLag) const {
  if (!target.kind) return refusal(404);
  std::uint64_t version = store_.version();
  std::string_view after;
  if (labelValue(target.query, "resourceVersion") == "0") {
    version -= std::min(cacheLag, version - store_.oldestVersion());
    pageSize = SIZE_MAX;
  } else if (const auto token = split(labelValue(target.query, "continue"), ":"); !token.empty()) {
    version = static_cast<std::uint64_t>(parseInteger(token[1]).value_or(0));
    if (token[0] != std::to_string(restarts_) || version < store_.oldestVersion()) return refusal(410);
    after = token[2];
  }
  std::vector<std::string> items;
  std::string last;
  std::size_t remaining = 0;
  for (const auto& [key, stored] : store_.listAt(*target.kind, version)) {
    if (key <= after || !target.selects(stored)) continue;
    if (items.size() == pageSize) {
      ++remaining;
      continue;
    }
    items.push_back(stored->text);
    last = key;
  }
  Json metadata{{"resourceVersion", std::to_string(version)}};
  if (remaining > 0) metadata["continue"] = fmt::format("{}:{}:{}", restarts_, version, last);
  if (remaining > 0 && !target.query.contains("labelSelector") && !target.query.contains("fieldSelector"))
    metadata["remainingItemCount"] = remaining;
  return fmt::format(R"({{"metadata":{},"items":[{}]}})", toJsonText(metadata), join(items, ","));
}

std::string ApiServer::events(const Target& target, std::uint64_t& version) const {
  if (version < store_.oldestVersion()) return R"({"type":"ERROR","object":{"code":410}})";
  std::string text;
  while (const Store::Change* change = store_.changeAfter(target.kind.value(), version)) {
    version = change->version;
    const bool wasSelected = target.selects(change->before);
    const bool isSelected = target.selects(change->after);
    if (wasSelected || isSelected) (text += eventFor(*change, wasSelected, isSelected)) += '\n';
  }
  version = std::max(version, store_.version());
  return text;
}

void ApiServer::restart() {
  ++restarts_;
  store_.compact();
  for (const auto& [kind, watches] : store_.watches) std::ranges::for_each(watches, &Wakeup::notify);
}

}  // namespace gpumuster::simulation
