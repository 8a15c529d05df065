#include "store.h"

#include <algorithm>
#include <ranges>

namespace gpumuster::simulation {

std::string keyOf(const Json& object) {
  const Json& metadata = object.at("metadata");
  return objectKey(metadata.value("namespace", ""), metadata.value("name", ""));
}

Shared<Stored> Store::get(ObjectKind kind, const std::string& key) const {
  const auto all = now_.objects.find(kind);
  return all != now_.objects.end() && all->second.contains(key) ? all->second.at(key) : nullptr;
}

Objects Store::listAt(ObjectKind kind, std::uint64_t version) const {
  Objects objects = now_.objects.contains(kind) ? now_.objects.at(kind) : Objects();
  if (!history_.contains(kind)) return objects;
  for (const Change& change : std::views::reverse(history_.at(kind))) {
    if (change.version <= version) break;
    change.before ? void(objects[change.key] = change.before) : void(objects.erase(change.key));
  }
  return objects;
}

const Store::Change* Store::changeAfter(ObjectKind kind, std::uint64_t version) const {
  const auto changes = history_.find(kind);
  if (changes == history_.end()) return nullptr;
  const auto next = std::ranges::upper_bound(changes->second, version, {}, &Change::version);
  return next == changes->second.end() ? nullptr : &*next;
}

Shared<Stored> Store::put(ObjectKind kind, Json object) {
  const std::string key = keyOf(object);
  auto before = get(kind, key);
  for (const char* kept : {"uid", "resourceVersion", "creationTimestamp"}) {
    if (before) object["metadata"][kept] = before->object["metadata"][kept];
  }
  if (before && before->object == object) return before;
  if (!before) {
    object["metadata"]["uid"] = fmt::format("uid-{}", ++uids_);
    object["metadata"]["creationTimestamp"] = "2027-01-01T00:00:00Z";
  }
  object["metadata"]["resourceVersion"] = std::to_string(++now_.version);
  std::string text = toJsonText(object);
  auto after = now_.objects[kind][key] = std::make_shared<const Stored>(Stored{std::move(object), std::move(text)});
  record({now_.version, kind, key, std::move(before), after});
  return after;
}

void Store::erase(ObjectKind kind, const std::string& key) {
  if (const auto gone = now_.objects[kind].extract(key)) record({++now_.version, kind, key, gone.mapped(), nullptr});
}

void Store::record(Change change) {
  for (Wakeup* watch : watches[change.kind]) watch->notify();
  if (observer) observer(change);
  history_[change.kind].push_back(std::move(change));
}

void Store::compact() {
  history_.clear();
  oldest_ = now_.version;
}

void Store::restore(const Backup& backup) {
  now_ = backup;
  compact();
}

}  // namespace gpumuster::simulation
