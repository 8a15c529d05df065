#include "model/objects.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster {
namespace {

template <class T>
bool areEqual(const Shared<T>& a, const Shared<T>& b) {
  return a == b || (a && b && *a == *b);
}

template <class T>
bool isSame(const T& /*a*/, const T& /*b*/) {
  return false;
}

bool isSame(const Node& a, const Node& b) { return a == b; }
bool isSame(const NodeFeature& a, const NodeFeature& b) { return a == b; }
bool isSame(const DaemonSet& a, const DaemonSet& b) { return a == b; }

bool isSame(const Pod& a, const Pod& b) {
  Pod rest = a;
  rest.devices = b.devices;
  return rest == b && areEqual(a.devices, b.devices);
}

bool isSame(const StoredReport& a, const StoredReport& b) {
  const auto& [name, owners, report, error, created, samples] = a;
  return name == b.name && owners == b.ownerUids && areEqual(report, b.report) && error == b.error &&
         created == b.created && samples.empty() && b.samples.empty();
}

}  // namespace

bool isSameVersion(const Object& a, const Object& b) {
  const auto compare = [&]<class T>(const Shared<T>& one) { return isSame(*one, *std::get<Shared<T>>(b)); };
  return a.index() == b.index() && (a == b || std::visit(compare, a));
}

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
