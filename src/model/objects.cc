#include "model/objects.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster {

bool Node::hasTaint(std::string_view key) const { return std::ranges::find(taints, key, &Taint::key) != taints.end(); }
namespace {

std::string key(const Heartbeat& heartbeat) { return heartbeat.key; }
std::string key(const auto& object) {
  if constexpr (requires { object.namespaceName; }) return objectKey(object.namespaceName, object.name);
  return object.name;
}

}  // namespace

bool isKindName(std::string_view kind) {
  return !kind.empty() && kind.front() >= 'A' && kind.front() <= 'Z' && std::ranges::all_of(kind, isAlphanumeric) &&
         (kind.size() <= 3 || std::ranges::any_of(kind, [](char c) { return c >= 'a'; }));
}

std::string objectKey(std::string_view namespaceName, std::string_view name) {
  return namespaceName.empty() ? std::string(name) : fmt::format("{}/{}", namespaceName, name);
}

std::string keyOf(const Object& object) {
  return std::visit([](const auto& pointer) { return key(*pointer); }, object);
}

}  // namespace gpumuster
