#include "cluster/fleet_store.h"

#include <algorithm>
#include <tuple>

#include "model/health_record.h"
#include "model/heartbeats.h"

namespace gpumuster {
namespace {

bool isOfGpus(const ResourceSlice& slice) { return isGpuDriver(slice.pool); }

auto orderOf(const Pod& pod) { return std::tie(pod.namespaceName, pod.name); }
auto orderOf(const Heartbeat& heartbeat) { return std::tie(heartbeat.key); }
auto orderOf(const NodeFeature& feature) { return std::tie(feature.name, feature.namespaceName); }
auto orderOf(const ResourceSlice& slice) { return std::tie(slice.name); }
auto orderOf(const ResourceClaim& claim) { return std::tie(claim.namespaceName, claim.name); }

// Whether a Fleet lists all of that kind by key.
bool isOrdered(const kube::Kind& kind) {
  if (kind.use == kube::Use::Jobs) return kind.asJob == nullptr && !kind.isBulky;
  return kind.id == kindOf<CardHistory>() || (kind.use == kube::Use::Ledger && kind.nodeOf == nullptr);
}

// Keeps them in order.
template <class T>
void setMembership(std::vector<Shared<T>>& members, const Object& object, bool present) {
  const auto member = object.as<T>();
  if (member == nullptr) return;
  if (present) {
    const auto order = [](const Shared<T>& one) { return orderOf(*one); };
    members.insert(std::ranges::upper_bound(members, orderOf(*member), {}, order), member);
  } else {
    std::erase(members, member);
  }
}

}  // namespace

const FleetStore::Index& FleetStore::index(ObjectKind kind) const {
  static const Index kNone;
  const auto found = objects_.find(kind);
  return found == objects_.end() ? kNone : found->second;
}

std::optional<Object> FleetStore::get(ObjectKind kind, const std::string& key) const {
  const Index& all = index(kind);
  const auto found = all.find(key);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

template <class T>
Shared<T> FleetStore::find(const std::string& key) const {
  const auto object = get(kindOf<T>(), key);
  return object ? object->template as<T>() : nullptr;
}

std::vector<Object> FleetStore::inOrder(ObjectKind kind) const {
  std::vector<Object> objects;
  if (const auto found = ordered_.find(kind); found != ordered_.end()) {
    for (const auto& entry : found->second) objects.push_back(entry.second);
  }
  return objects;
}

template <class T>
std::vector<Shared<T>> FleetStore::sortedByName() const {
  std::vector<Shared<T>> sorted;
  if (isOrdered(kube::infoOf(kindOf<T>()))) {
    for (const Object& object : inOrder(kindOf<T>())) sorted.push_back(object.as<T>());
    return sorted;
  }
  for (const Object& object : index(kindOf<T>())) sorted.push_back(object.as<T>());
  std::ranges::sort(sorted, [](const auto& a, const auto& b) { return a->name < b->name; });
  return sorted;
}

Object FleetStore::withLastGoodContent(const Object& object) const {
  const auto latest = object.as<StoredReport>();
  if (latest == nullptr || latest->report) return object;
  const auto earlier = find<StoredReport>(latest->name);
  if (!earlier) return object;
  return std::make_shared<const StoredReport>(
      StoredReport{earlier->name, earlier->ownerUids, earlier->report, latest->error, earlier->created});
}

void FleetStore::outdate(const std::string& name, const Slot& slot) {
  slot.state = nullptr;
  outdated_.insert(name);
}

void FleetStore::dropIfUnused(const std::string& name) {
  if (!slots_.at(name).isUnused() || index(kindOf<Node>()).contains(name)) return;
  outdated_.erase(name);
  slots_.erase(name);
}

void FleetStore::updateSlot(const Object& object, bool present) {
  if (const kube::Kind& kind = kube::infoOf(object.kind()); kind.use == kube::Use::Jobs) {
    jobInputs_.reset();
  } else if (kind.use == kube::Use::Repair) {
    repairInputs_.reset();
  } else if (kind.nodeOf == nullptr) {
    kind.use == kube::Use::Ledger ? others_.reset() : labelInputs_.reset();
  }
  const std::string* name = kube::nodeNameOf(object);
  if (name == nullptr) return;
  Slot& slot = slots_[*name];
  outdate(*name, slot);
  setMembership(slot.pods, object, present);
  setMembership(slot.heartbeats, object, present);
  setMembership(slot.features, object, present);
  setMembership(slot.slices, object, present);
  setMembership(slot.claims, object, present);
  if (const auto stored = object.as<StoredReport>(); stored != nullptr && stored->report)
    slot.deleted = present || failuresIn(*stored->report).empty() ? nullptr : stored;
  dropIfUnused(*name);
}

void FleetStore::updatePool(const std::string& name, const Object& object, bool present) {
  Pool& pool = pools_[name];
  setMembership(pool.slices, object, present);
  setMembership(pool.claims, object, present);
  for (const auto& slice : pool.slices) {
    if (const auto slot = slots_.find(slice->nodeName); slot != slots_.end()) outdate(slot->first, slot->second);
  }
  if (pool.slices.empty() && pool.claims.empty()) pools_.erase(name);
}

void FleetStore::updateGroups(const std::string& key, const Object& object, bool present) {
  hasChanged_ = true;
  updateSlot(object, present);
  if (isOrdered(kube::infoOf(object.kind())))
    present ? void(ordered_[object.kind()][key] = object) : void(ordered_[object.kind()].erase(key));
  const auto list = [&](auto& edits, const auto& member) { present ? edits.add(key, member) : edits.remove(key); };
  if (object.kind() == kindOf<Node>()) list(edits_.nodes, nullptr);
  if (const auto volume = object.as<PersistentVolume>()) list(edits_.volumes, volume);
  if (const auto pod = object.as<Pod>(); pod != nullptr && pod->awaitsDevices()) list(edits_.waiting, pod);
  if (const auto pod = object.as<Pod>(); pod != nullptr && pod->failedWithDevices()) list(edits_.failed, pod);
  if (const auto slice = object.as<ResourceSlice>(); slice != nullptr && isOfGpus(*slice))
    updatePool(slice->pool, object, present);
  if (const auto claim = object.as<ResourceClaim>()) {
    list(edits_.claims, claim);
    for (const Grant& grant : claim->grants) updatePool(grant.pool, object, present);
  }
}

bool FleetStore::put(const Object& object) {
  const Object kept = withLastGoodContent(object);
  const std::string key = kept.key();
  if (const auto held = get(kept.kind(), key); held && kube::isSameVersion(*held, kept)) return false;
  remove(kept.kind(), key);
  index(kept.kind()).insert(kept);
  updateGroups(key, kept, true);
  return true;
}

void FleetStore::erase(ObjectKind kind, const std::string& key) {
  remove(kind, key);
  if ((kind != kindOf<Node>() && kind != kindOf<StoredReport>()) || index(kindOf<Node>()).contains(key)) return;
  const auto slot = slots_.find(key);
  if (slot == slots_.end()) return;
  slot->second.deleted = nullptr;
  dropIfUnused(key);
}

void FleetStore::remove(ObjectKind kind, const std::string& key) {
  const auto found = index(kind).find(key);
  if (found != index(kind).end()) updateGroups(key, index(kind).extract(found).value(), false);
}

void FleetStore::replace(ObjectKind kind, const std::vector<Object>& objects) {
  std::vector<std::string> vanished;
  if (!index(kind).empty()) {
    const Index listed(objects.begin(), objects.end());
    for (const Object& held : index(kind)) {
      if (!listed.contains(held)) vanished.push_back(held.key());
    }
  }
  for (const auto& object : objects) put(object);
  for (const auto& key : vanished) erase(kind, key);
  noteListed(kind);
}

void FleetStore::noteListed(ObjectKind kind) {
  if (!listed_.insert(kind).second) return;
  hasChanged_ = true;
  jobInputs_ = nullptr;
  repairInputs_ = nullptr;
}

void FleetStore::noteUnlisted(ObjectKind kind) {
  if (listed_.erase(kind) == 0) return;
  hasChanged_ = true;
  jobInputs_ = nullptr;
  repairInputs_ = nullptr;
}

void FleetStore::setCephUsage(std::vector<CephUsage> usage) {
  ceph_ = std::move(usage);
  hasChanged_ = true;
}

void FleetStore::setTakenAt(std::optional<WallTime> time) {
  takenAt_ = time;
  hasChanged_ = true;
}

void FleetStore::setExternalHealth(Shared<ExternalHealthIndex> externalHealth) {
  for (const auto& [name, slot] : slots_) {
    if (externalHealth_->byNode.contains(name) || externalHealth->byNode.contains(name)) outdate(name, slot);
  }
  externalHealth_ = std::move(externalHealth);
  hasChanged_ = true;
}

std::vector<Shared<CephCluster>> FleetStore::cephClusters() const { return sortedByName<CephCluster>(); }

bool FleetStore::hasGpuSlices() const {
  return std::ranges::any_of(pools_, [](const auto& entry) { return !entry.second.slices.empty(); });
}

std::vector<Shared<ResourceClaim>> FleetStore::claimsOn(const Slot& slot) const {
  std::vector<Shared<ResourceClaim>> claims = slot.claims;
  for (const auto& slice : slot.slices) std::ranges::copy(pools_.at(slice->pool).claims, std::back_inserter(claims));
  std::ranges::sort(claims, {}, [](const auto& claim) { return std::tie(claim->namespaceName, claim->name); });
  claims.erase(std::unique(claims.begin(), claims.end()), claims.end());
  return claims;
}

Shared<ObjectSet> FleetStore::others() const {
  if (others_) return others_;
  ObjectSet set;
  for (const kube::Kind& kind : kube::allKinds()) {
    if (kind.use == kube::Use::Ledger && kind.nodeOf == nullptr) set.byKind[kind.id] = inOrder(kind.id);
  }
  return others_ = std::make_shared<const ObjectSet>(std::move(set));
}

Shared<JobInputs> FleetStore::jobInputs() const {
  if (jobInputs_) return jobInputs_;
  JobInputs inputs;
  for (const kube::Kind& kind : kube::allKinds()) {
    if (kind.use != kube::Use::Jobs) continue;
    if (listed_.contains(kindOf<Pod>()) && !listed_.contains(kind.id)) inputs.unlisted.insert(kind.id);
    const Index& all = index(kind.id);
    if (kind.asJob != nullptr) {
      std::ranges::transform(all, std::back_inserter(inputs.jobs), kind.asJob);
    } else {
      // The longest list is only ever read whole, and changes all the time.
      inputs.others.byKind[kind.id] = kind.isBulky ? std::vector(all.begin(), all.end()) : inOrder(kind.id);
    }
  }
  return jobInputs_ = std::make_shared<const JobInputs>(std::move(inputs));
}

Shared<RepairInputs> FleetStore::repairInputs() const {
  if (repairInputs_) return repairInputs_;
  RepairInputs inputs{.budget = find<RepairBudget>(kRepairBudgetName)};
  for (const auto& history : sortedByName<CardHistory>()) {
    inputs.histories.emplace_hint(inputs.histories.end(), history->name, history);
    for (const CardIncident& incident : history->incidents) {
      auto& ofNode = inputs.historiesByNode[incident.node];
      if (ofNode.empty() || ofNode.back() != history) ofNode.push_back(history);
    }
  }
  for (const auto& one : sortedByName<Medik8sMaintenance>()) inputs.maintenances.emplace(one->nodeName, one->name);
  for (const auto& one : sortedByName<NvidiaMaintenance>()) inputs.maintenances.emplace(one->nodeName, one->name);
  for (const ObjectKind kind : kube::kindsFor(kube::Use::Repair)) {
    if (listed_.contains(kindOf<Pod>()) && !listed_.contains(kind)) inputs.unlisted.insert(kind);
  }
  return repairInputs_ = std::make_shared<const RepairInputs>(std::move(inputs));
}

Fleet FleetStore::withoutNodes() const {
  return {.labelInputs = labelInputs(), .others = others(), .repairInputs = repairInputs(), .listedKinds = listed_};
}

Shared<NodeState> FleetStore::node(const std::string& name) const {
  const auto found = slots_.find(name);
  if (found == slots_.end()) return nullptr;
  const Slot& slot = found->second;
  if (slot.state) return slot.state;

  NodeState state{find<Node>(name), find<StoredReport>(name), nullptr, slot.pods, slot.features, slot.slices,
                  claimsOn(slot)};
  if (!state.node) return nullptr;
  if (const auto said = externalHealth_->byNode.find(name); said != externalHealth_->byNode.end())
    state.external = said->second;
  if (state.stored) state.heartbeat = heartbeatOf(*state.node, *state.stored, slot.heartbeats);
  if (slot.deleted && NodeState{state.node, slot.deleted}.report() != nullptr)
    state.deletedReport = slot.deleted->report;
  return slot.state = std::make_shared<const NodeState>(std::move(state));
}

Shared<LabelInputs> FleetStore::labelInputs() const {
  if (labelInputs_) return labelInputs_;
  return labelInputs_ = std::make_shared<const LabelInputs>(
             LabelInputs{sortedByName<StorageClass>(), sortedByName<RuleObject>(), sortedByName<FeatureGroup>(),
                         sortedByName<Namespace>(), sortedByName<ClusterPolicy>(), sortedByName<ConfigMap>(),
                         sortedByName<DaemonSet>()});
}

std::vector<Shared<NodeFeature>> FleetStore::orphanedFeatures() const {
  std::vector<Shared<NodeFeature>> orphans;
  for (const auto& [name, slot] : slots_) {
    if (slot.features.empty() || name.empty() || get(kindOf<Node>(), name)) continue;
    orphans.insert(orphans.end(), slot.features.begin(), slot.features.end());
  }
  return orphans;
}

Shared<Fleet> FleetStore::Edits::fillIn(Fleet rest, const Fleet& last) const noexcept {
  const auto keyOf = [](const auto& member) { return Object(member).key(); };
  rest.nodes = nodes.appliedTo(last.nodes, [](const auto& state) { return std::string_view(state->node->name); });
  rest.volumes = volumes.appliedTo(last.volumes, keyOf);
  rest.waiting = waiting.appliedTo(last.waiting, keyOf);
  rest.failed = failed.appliedTo(last.failed, keyOf);
  rest.claims = claims.appliedTo(last.claims, keyOf);
  return std::make_shared<const Fleet>(std::move(rest));
}

Shared<Fleet> FleetStore::fleet() const {
  return fleet([] {});
}

Shared<Fleet> FleetStore::fleet(FunctionRef<void()> release) const {
  if (!hasChanged_) {
    release();
    return last_;
  }
  Fleet rest{.storageClasses = labelInputs()->storageClasses,
             .ceph = ceph_,
             .labelInputs = labelInputs(),
             .others = others(),
             .jobInputs = jobInputs(),
             .repairInputs = repairInputs(),
             .listedKinds = listed_,
             .externalHealth = externalHealth_,
             .takenAt = takenAt_};
  if (const auto nowhere = slots_.find(""); nowhere != slots_.end()) rest.detachedSlices = nowhere->second.slices;
  for (const std::string& name : outdated_) {
    if (auto state = node(name)) edits_.nodes.replace(name, std::move(state));
  }
  outdated_.clear();
  hasChanged_ = false;
  const Edits taken = std::exchange(edits_, {});
  release();
  return last_ = taken.fillIn(std::move(rest), *last_);
}

}  // namespace gpumuster
