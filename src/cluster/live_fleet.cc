#include "cluster/live_fleet.h"

#include <algorithm>

#include "cluster/forbidden_kinds.h"

namespace gpumuster::cluster {

using kube::displayName;

constexpr std::int64_t kMostSlowLists = 3;

void LiveFleet::noteIfMalformed(const Object& object) {
  const auto stored = object.as<StoredReport>();
  if (stored == nullptr) return;
  const std::string subject = "report " + stored->name;
  if (stored->error.empty()) return problems_.clear(subject);
  problems_.raise(subject, fmt::format("ignoring the malformed NodeReport of {}: {}", stored->name, stored->error));
}

void LiveFleet::replace(ObjectKind kind, const std::vector<Object>& objects) {
  {
    const std::scoped_lock lock(mutex_);
    store_.replace(kind, objects);
    ++feed(kind).lists;
    for (const auto& [key, fallback] : feed(kind).fallbacks) {
      if (!store_.get(kind, key)) store_.put(fallback);
    }
  }
  for (const auto& object : objects) noteIfMalformed(object);
  tell({.kind = kind, .isOfList = true});
}

void LiveFleet::subscribe(std::vector<ObjectKind> kinds, Subscriber subscriber) {
  subscribers_.emplace_back(std::move(kinds), std::move(subscriber));
}

void LiveFleet::tell(const Change& change) const {
  for (const auto& [kinds, subscriber] : subscribers_) {
    if (std::ranges::count(kinds, change.kind) > 0) subscriber(change);
  }
}

void LiveFleet::tellEveryone(ObjectKind kind) const {
  for (const auto& [kinds, subscriber] : subscribers_) subscriber({.kind = kind, .isOfList = true});
}

void LiveFleet::change(ObjectKind kind, const std::string& key, FunctionRef<bool()> apply) {
  Names nodes;
  const auto noteNode = [&] {
    const auto object = store_.get(kind, key);
    if (const std::string* name = object ? kube::nodeNameOf(*object) : nullptr) nodes.insert(*name);
  };
  {
    const std::scoped_lock lock(mutex_);
    noteNode();
    if (!apply()) return;
    noteNode();
  }
  if (nodes.empty()) nodes.emplace();
  for (const auto& name : nodes) tell({kind, name});
}

void LiveFleet::put(const Object& object) {
  noteIfMalformed(object);
  change(object.kind(), object.key(), [&] { return store_.put(object); });
}

Object LiveFleet::reuse(Object object) const {
  const std::scoped_lock lock(mutex_);
  const auto held = store_.get(object.kind(), object.key());
  if (held && kube::isSameVersion(*held, object)) return *held;
  return object;
}

void LiveFleet::erase(ObjectKind kind, const std::string& key) {
  if (kind == kindOf<StoredReport>()) problems_.clear("report " + key);
  change(kind, key, [&] {
    store_.erase(kind, key);
    if (const auto found = feed(kind).fallbacks.find(key); found != feed(kind).fallbacks.end())
      store_.put(found->second);
    return true;
  });
}

void LiveFleet::putFallbacks(const std::vector<Object>& objects, const std::vector<Object>& earlier) {
  std::set<std::pair<ObjectKind, std::string>> gone;
  for (const auto& object : earlier) gone.emplace(object.kind(), object.key());
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& object : objects) {
      const std::string key = object.key();
      gone.erase({object.kind(), key});
      Object& fallback = feed(object.kind()).fallbacks[key];
      const auto current = store_.get(object.kind(), key);
      const bool stands = !current || *current == fallback;
      // The store keeps the pointer that it has if the new one says the same.
      if (!stands || store_.put(object)) fallback = object;
    }
    for (const auto& [kind, key] : gone) {
      const auto fallback = feed(kind).fallbacks.extract(key);
      if (fallback && store_.get(kind, key) == fallback.mapped()) store_.erase(kind, key);
    }
  }
  tell({.kind = kindOf<Node>(), .isOfList = true});
}

void LiveFleet::notePulse(const Result<>& outcome) {
  const std::scoped_lock lock(mutex_);
  pulseFailure_ = outcome ? "" : outcome.error().message;
  for (Feed& state : feeds_) {
    if (outcome && state.failure.empty()) state.goodAt = clock_.wallTime();
  }
}

std::optional<Staleness> LiveFleet::staleness() const {
  const std::scoped_lock lock(mutex_);
  std::optional<Staleness> oldest;
  for (const kube::Kind& kind : kube::allKinds()) {
    const Feed& state = feed(kind.id);
    if (kind.use > kube::Use::Ledger || !state.confirmed || state.isForbidden || state.isUninstalled) continue;
    const std::string& reason = pulseFailure_.empty() ? state.failure : pulseFailure_;
    if (!reason.empty() && (!oldest || state.goodAt < oldest->since)) oldest = {state.goodAt, reason};
  }
  return oldest;
}

void LiveFleet::publishUnread() {
  std::vector<ObjectKind> forbidden;
  for (const kube::Kind& kind : kube::allKinds()) {
    if (kind.use <= kube::Use::Ledger && feed(kind.id).isForbidden) forbidden.push_back(kind.id);
  }
  store_.setExternalHealth(namingForbidden(externalHealth_, forbidden));
}

void LiveFleet::setExternalHealth(Shared<ExternalHealthIndex> externalHealth) {
  {
    const std::scoped_lock lock(mutex_);
    externalHealth_ = std::move(externalHealth);
    publishUnread();
  }
  tell({.kind = kindOf<Node>(), .isOfList = true});
}

void LiveFleet::setTakenAt(std::optional<WallTime> time) {
  const std::scoped_lock lock(mutex_);
  store_.setTakenAt(time);
}

void LiveFleet::setCephUsage(const std::vector<CephUsage>& usage) {
  const std::scoped_lock lock(mutex_);
  store_.setCephUsage(usage);
}

std::vector<Shared<CephCluster>> LiveFleet::cephClusters() const {
  const std::scoped_lock lock(mutex_);
  return store_.cephClusters();
}

bool LiveFleet::isCurrent(const Feed& state) const {
  return !maxSilence_ || (state.confirmed && clock_.now() - *state.confirmed <= *maxSilence_);
}

void LiveFleet::confirm(ObjectKind kind) {
  std::unique_lock lock(mutex_);
  const bool isNews = std::exchange(feed(kind).awaited, false) || !isCurrent(feed(kind));
  feed(kind).confirmed = clock_.now();
  feed(kind).goodAt = clock_.wallTime();
  feed(kind).isUninstalled = false;
  if (std::exchange(feed(kind).isForbidden, false)) publishUnread();
  const bool recovered = !std::exchange(feed(kind).failure, "").empty();
  if (recovered && kube::infoOf(kind).isAuxiliary()) store_.noteListed(kind);
  lock.unlock();
  if (recovered)
    problems_.clear(displayName(kind), fmt::format("the API server is answering again ({})", displayName(kind)));
  if (isNews) tellEveryone(kind);
}

void LiveFleet::fail(ObjectKind kind, const Error& error) {
  // Without its CRD a kind has no objects, and that much is known. Only gpumuster's own CRD has to be there.
  const bool knownEmpty = kube::infoOf(kind).isOptional && error.kind == ErrorKind::NotFound;
  std::unique_lock lock(mutex_);
  const bool isNew = std::exchange(feed(kind).failure, error.message) != error.message;
  const bool mayNowExist = isForbidden(error) && feed(kind).isUninstalled;
  // A CRD that has just been installed is no longer known to be empty.
  if (mayNowExist) feed(kind).confirmed.reset();
  if (knownEmpty || mayNowExist) feed(kind).isUninstalled = knownEmpty;
  const bool forbidden = !knownEmpty && (feed(kind).isForbidden || (isForbidden(error) && !feed(kind).confirmed));
  const bool rightsChanged = std::exchange(feed(kind).isForbidden, forbidden) != forbidden;
  if (rightsChanged) publishUnread();
  if (!knownEmpty) ++feed(kind).errors;
  if (!knownEmpty && kube::infoOf(kind).isAuxiliary()) store_.noteUnlisted(kind);
  lock.unlock();
  if (forbidden && kube::infoOf(kind).isAuxiliary()) {
    if (rightsChanged) log::info("going on without {}, which this user may not list", displayName(kind));
  } else if (!knownEmpty || kind == kindOf<StoredReport>()) {
    problems_.raise(displayName(kind), error.message);
  } else if (isNew) {
    problems_.clear(displayName(kind));
    if (!kube::infoOf(kind).isAuxiliary()) log::info("{}; going on without it until it is", error.message);
  }
  if (knownEmpty && isNew) replace(kind, {});

  lock.lock();
  // A list that was only too slow is being read in another way, and going on without it would write each Node twice.
  const bool isAnswer = error.kind != ErrorKind::Throttled && !kube::isTimeout(error);
  const bool isNews = ((isAnswer || feed(kind).errors > kMostSlowLists) && std::exchange(feed(kind).awaited, false)) ||
                      rightsChanged || (knownEmpty && !isCurrent(feed(kind)));
  if (knownEmpty) feed(kind).confirmed = clock_.now();
  lock.unlock();
  if (isNews) tellEveryone(kind);
}

std::optional<LiveFleet::Gap> LiveFleet::gapIn(ObjectKind kind) const {
  const Feed& state = feed(kind);
  if (isCurrent(state)) return std::nullopt;
  const std::string cause = state.failure.empty() ? "" : ": " + state.failure;
  if (!state.confirmed)
    return Gap{false, fmt::format("the list of {} is not complete yet{}", displayName(kind), cause)};
  return Gap{true, fmt::format("nothing has been heard about {} for more than {}{}", displayName(kind),
                               formatDuration(maxSilence_.value_or(0s)), cause)};
}

std::optional<LiveFleet::Gap> LiveFleet::fleetGap() const {
  for (const kube::Kind& kind : kube::allKinds()) {
    // Heartbeats only date the reports; no label or bid depends on them.
    if (kind.use != kube::Use::Fleet || kind.id == kindOf<Heartbeat>()) continue;
    const bool isEssential = kind.id == kindOf<Node>() || kind.id == kindOf<Pod>();
    if (doesWithoutForbidden_ && feed(kind.id).isForbidden && !isEssential) continue;
    if (auto gap = gapIn(kind.id)) return gap;
  }
  for (std::size_t index = 0; index < feeds_.size(); ++index) {
    const auto kind = kube::allKinds()[index].id;
    if (feeds_.at(index).awaited && kind != kindOf<ConfigMap>())
      return Gap{false, fmt::format("the list of {} is not complete yet", displayName(kind))};
  }
  return std::nullopt;
}

Result<> LiveFleet::readiness() const {
  const std::scoped_lock lock(mutex_);
  const auto gap = fleetGap();
  return gap ? unavailable("{}", gap->reason) : Result<>();
}

std::optional<LiveFleet::Gap> LiveFleet::ledgerGap() const {
  const std::scoped_lock lock(mutex_);
  if (auto gap = fleetGap()) return gap;
  for (const ObjectKind kind : kube::kindsFor(kube::Use::Ledger)) {
    const Feed& state = feed(kind);
    const bool isDoneWithout = state.isForbidden && (kind != kindOf<ResourceClaim>() || !store_.hasGpuSlices());
    if (auto gap = isDoneWithout ? std::nullopt : gapIn(kind)) return gap;
  }
  return std::nullopt;
}

std::vector<LiveFleet::FeedStatus> LiveFleet::feedStatuses() const {
  const std::scoped_lock lock(mutex_);
  std::vector<FeedStatus> statuses;
  for (std::size_t index = 0; index < feeds_.size(); ++index) {
    const Feed& state = feeds_.at(index);
    if (!state.confirmed && state.errors == 0) continue;
    statuses.push_back({kube::allKinds()[index].id,
                        state.confirmed ? std::optional(clock_.now() - *state.confirmed) : std::nullopt, state.lists,
                        state.errors});
  }
  return statuses;
}

void LiveFleet::expect(ObjectKind kind) {
  const std::scoped_lock lock(mutex_);
  feed(kind).awaited = true;
}

bool LiveFleet::awaits(ObjectKind kind) const {
  const std::scoped_lock lock(mutex_);
  return feed(kind).awaited;
}

bool LiveFleet::knows(const std::vector<ObjectKind>& kinds) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(kinds, [&](ObjectKind kind) { return isCurrent(feed(kind)); });
}

Shared<Fleet> LiveFleet::fleet() const {
  const std::scoped_lock assembling(assembling_);
  std::unique_lock lock(mutex_);
  return withholder_.apply(store_.fleet([&] { lock.unlock(); }));
}

Fleet LiveFleet::withoutNodes() const {
  const std::scoped_lock lock(mutex_);
  return store_.withoutNodes();
}

Shared<RepairInputs> LiveFleet::repairInputs() const {
  const std::scoped_lock lock(mutex_);
  return store_.repairInputs();
}

Shared<NodeState> LiveFleet::node(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return store_.node(name);
}

Shared<LabelInputs> LiveFleet::labelInputs() const {
  const std::scoped_lock lock(mutex_);
  return store_.labelInputs();
}

std::vector<Shared<NodeFeature>> LiveFleet::orphanedFeatures() const {
  const std::scoped_lock lock(mutex_);
  return store_.orphanedFeatures();
}

}  // namespace gpumuster::cluster
