#include "model/fleet_store.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>

namespace gpumuster {
namespace {

// Null for objects that belong to no node.
const std::string* nodeNameOf(const Object& object) {
  if (const auto* node = std::get_if<Shared<Node>>(&object)) return &(*node)->name;
  if (const auto* pod = std::get_if<Shared<Pod>>(&object))
    return (*pod)->holdsResources() ? &(*pod)->nodeName : nullptr;
  if (const auto* report = std::get_if<Shared<StoredReport>>(&object)) return &(*report)->name;
  if (const auto* heartbeat = std::get_if<Shared<Heartbeat>>(&object)) return &(*heartbeat)->nodeName;
  if (const auto* feature = std::get_if<Shared<NodeFeature>>(&object)) return &(*feature)->nodeName;
  return nullptr;
}

template <class T>
void setMembership(std::vector<Shared<T>>& members, const Object& object, bool present) {
  const auto* member = std::get_if<Shared<T>>(&object);
  if (member == nullptr) return;
  if (present) {
    members.push_back(*member);
  } else {
    std::erase(members, *member);
  }
}

}  // namespace

std::optional<Object> FleetStore::get(ObjectKind kind, const std::string& key) const {
  const Index& all = objects_.at(static_cast<std::size_t>(kind));
  const auto found = all.find(key);
  return found == all.end() ? std::nullopt : std::optional(found->second);
}

template <class T>
Shared<T> FleetStore::find(ObjectKind kind, const std::string& key) const {
  const auto object = get(kind, key);
  return object ? std::get<Shared<T>>(*object) : nullptr;
}

template <class T>
std::vector<Shared<T>> FleetStore::sortedByName(ObjectKind kind) const {
  std::vector<Shared<T>> sorted;
  for (const auto& entry : objects_.at(static_cast<std::size_t>(kind)))
    sorted.push_back(std::get<Shared<T>>(entry.second));
  std::ranges::sort(sorted, [](const auto& a, const auto& b) { return a->name < b->name; });
  return sorted;
}

Object FleetStore::withLastGoodContent(const Object& object) const {
  const auto* latest = std::get_if<Shared<StoredReport>>(&object);
  if (latest == nullptr || (*latest)->report) return object;
  const auto earlier = find<StoredReport>(ObjectKind::Report, (*latest)->name);
  if (!earlier) return object;
  return std::make_shared<const StoredReport>(
      StoredReport{earlier->name, earlier->ownerUids, earlier->report, (*latest)->error, earlier->created});
}

void FleetStore::updateSlot(const Object& object, bool present) {
  fleet_ = nullptr;
  const std::string* name = nodeNameOf(object);
  if (name == nullptr && kindOf(object) != ObjectKind::Pod) labelInputs_ = nullptr;
  if (name == nullptr) return;
  Slot& slot = slots_[*name];
  slot.state = nullptr;
  setMembership(slot.pods, object, present);
  setMembership(slot.heartbeats, object, present);
  setMembership(slot.features, object, present);
  if (slot.pods.empty() && slot.heartbeats.empty() && slot.features.empty() && !index(ObjectKind::Node).contains(*name))
    slots_.erase(*name);
}

void FleetStore::put(const Object& object) {
  const Object kept = withLastGoodContent(object);
  std::string key = keyOf(kept);
  erase(kindOf(kept), key);
  index(kindOf(kept)).emplace(std::move(key), kept);
  updateSlot(kept, true);
}

void FleetStore::erase(ObjectKind kind, const std::string& key) {
  if (const auto removed = index(kind).extract(key)) updateSlot(removed.mapped(), false);
}

void FleetStore::replace(ObjectKind kind, const std::vector<Object>& objects) {
  std::unordered_set<std::string> vanished;
  for (const auto& entry : index(kind)) vanished.insert(entry.first);
  for (const auto& object : objects) {
    vanished.erase(keyOf(object));
    put(object);
  }
  for (const auto& key : vanished) erase(kind, key);
}

void FleetStore::setCephUsage(std::vector<CephUsage> usage) {
  ceph_ = std::move(usage);
  fleet_ = nullptr;
}

std::vector<Shared<CephCluster>> FleetStore::cephClusters() const {
  return sortedByName<CephCluster>(ObjectKind::CephCluster);
}

Shared<NodeState> FleetStore::node(const std::string& name) const {
  const auto found = slots_.find(name);
  if (found == slots_.end()) return nullptr;
  const Slot& slot = found->second;
  if (slot.state) return slot.state;

  NodeState state{find<Node>(ObjectKind::Node, name), find<StoredReport>(ObjectKind::Report, name), nullptr, slot.pods,
                  slot.features};
  if (!state.node) return nullptr;
  std::ranges::sort(state.pods, {}, [](const auto& pod) { return std::tie(pod->namespaceName, pod->name); });
  std::ranges::sort(state.features, {}, [](const auto& one) { return std::tie(one->name, one->namespaceName); });
  if (!slot.heartbeats.empty()) {
    state.heartbeat = std::ranges::max(slot.heartbeats, {}, [](const auto& beat) { return beat->renewed; });
  }
  return slot.state = std::make_shared<const NodeState>(std::move(state));
}

Shared<LabelInputs> FleetStore::labelInputs() const {
  if (labelInputs_) return labelInputs_;
  return labelInputs_ = std::make_shared<const LabelInputs>(LabelInputs{
             sortedByName<StorageClass>(ObjectKind::StorageClass), sortedByName<RuleObject>(ObjectKind::Rules),
             sortedByName<FeatureGroup>(ObjectKind::Group), sortedByName<Namespace>(ObjectKind::Namespace),
             sortedByName<ClusterPolicy>(ObjectKind::ClusterPolicy), sortedByName<ConfigMap>(ObjectKind::ConfigMap)});
}

std::vector<Shared<NodeFeature>> FleetStore::orphanedFeatures() const {
  std::vector<Shared<NodeFeature>> orphans;
  for (const auto& [name, slot] : slots_) {
    if (slot.features.empty() || name.empty() || get(ObjectKind::Node, name)) continue;
    orphans.insert(orphans.end(), slot.features.begin(), slot.features.end());
  }
  return orphans;
}

Shared<Fleet> FleetStore::fleet() const {
  if (fleet_) return fleet_;
  Fleet built{.storageClasses = labelInputs()->storageClasses,
              .volumes = sortedByName<PersistentVolume>(ObjectKind::Volume),
              .ceph = ceph_,
              .labelInputs = labelInputs()};
  for (const auto& [name, slot] : slots_) {
    if (auto state = slot.state ? slot.state : node(name)) built.nodes.push_back(std::move(state));
  }
  return fleet_ = std::make_shared<const Fleet>(std::move(built));
}

}  // namespace gpumuster
