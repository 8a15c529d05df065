#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "cluster/fleet_store.h"
#include "health/cluster/withholding.h"
#include "kube/watcher.h"

namespace gpumuster::cluster {

/// The Fleet that watchers keep current, and whether it can be trusted just now. Thread-safe.
class LiveFleet final : public kube::ObjectSink {
 public:
  struct Change {
    ObjectKind kind;
    /// The node that the object belongs to, if it has one. One that moves is a change for each of the two.
    std::string node;
    /// A whole list has arrived, or has become current again.
    bool isOfList = false;

    [[nodiscard]] bool concernsEveryNode() const { return isOfList || kube::infoOf(kind).nodeOf == nullptr; }
  };

  /// Called on the watcher's thread, with no lock held.
  using Subscriber = std::function<void(const Change&)>;

  /// Why the fleet cannot be trusted.
  struct Gap {
    /// Otherwise a list has never been complete.
    bool isSilence = false;
    std::string reason;
  };

  struct FeedStatus {
    ObjectKind kind;
    /// Since the server last showed it to be current; null if it never has.
    std::optional<Duration> age;
    std::int64_t lists = 0;
    std::int64_t errors = 0;
  };

  /// `maxSilence` is how long the API server may go unheard; null if no cluster is watched.
  LiveFleet(const Clock& clock, std::optional<Duration> maxSilence, log::Problems& problems,
            std::int64_t maxWithheldPercent = health::kDefaultMaxWithheldPercent)
      : clock_(clock), maxSilence_(maxSilence), problems_(problems), withholder_(maxWithheldPercent) {}

  /// Call it before any watcher starts. Besides the changes of those kinds, a subscriber hears of every list that
  /// becomes current, since readiness() may have waited for it.
  void subscribe(std::vector<ObjectKind> kinds, Subscriber subscriber);

  void replace(ObjectKind kind, const std::vector<Object>& objects) override;
  void put(const Object& object) override;
  void erase(ObjectKind kind, const std::string& key) override;
  [[nodiscard]] Object reuse(Object object) const override;
  void confirm(ObjectKind kind) override;
  void fail(ObjectKind kind, const Error& error) override;

  /// Objects from files or this machine. Each stands wherever the cluster has none of its name. In the same step, those
  /// of `earlier` that are not among them go.
  void putFallbacks(const std::vector<Object>& objects, const std::vector<Object>& earlier = {});

  /// How a request that was made only to see whether the API server answers has ended.
  void notePulse(const Result<>& outcome);
  /// Null while nothing is known to keep the fleet from being current. It comes long before a Gap.
  [[nodiscard]] std::optional<Staleness> staleness() const;

  /// Subscribers hear of it as of a list of Nodes.
  void setExternalHealth(Shared<ExternalHealthIndex> externalHealth);
  /// Makes it the fleet of that time.
  void setTakenAt(std::optional<WallTime> time);
  /// No subscriber is told.
  void setCephUsage(const std::vector<CephUsage>& usage);

  /// For a program that only reads: it is ready without the kinds that are forbidden from the start, but for nodes and
  /// pods. The fleet names them. Call it before any watcher starts.
  void doWithoutForbiddenKinds() { doesWithoutForbidden_ = true; }

  /// Fails, saying why, until every list is complete and whenever the API server has been silent too long.
  Result<> readiness() const;

  /// As readiness(), for the ledger's further kinds too. One that is forbidden from the start is done without, unless
  /// that would show held cards as free.
  [[nodiscard]] std::optional<Gap> ledgerGap() const;
  [[nodiscard]] std::vector<FeedStatus> feedStatuses() const;

  /// A watch of a further kind begins, or begins anew. Readiness waits for its first answer, good or bad, unless it
  /// is of ConfigMaps, which can begin at any time.
  void expect(ObjectKind kind);
  [[nodiscard]] bool awaits(ObjectKind kind) const;
  /// Whether each of the kinds is listed and current. A CRD that is not installed has a list, which is empty.
  [[nodiscard]] bool knows(const std::vector<ObjectKind>& kinds) const;
  [[nodiscard]] Shared<Fleet> fleet() const;
  [[nodiscard]] Fleet withoutNodes() const;
  [[nodiscard]] Shared<RepairInputs> repairInputs() const;
  [[nodiscard]] Shared<NodeState> node(const std::string& name) const;
  [[nodiscard]] Shared<LabelInputs> labelInputs() const;
  [[nodiscard]] std::vector<Shared<CephCluster>> cephClusters() const;
  [[nodiscard]] std::vector<Shared<NodeFeature>> orphanedFeatures() const;

 private:
  struct Feed {
    std::optional<Instant> confirmed;
    std::string failure;
    /// The last time at which it was known to be current.
    WallTime goodAt;
    bool awaited = false;
    /// The kind exists, and no list of it was ever allowed.
    bool isForbidden = false;
    bool isUninstalled = false;
    std::int64_t lists = 0;
    std::int64_t errors = 0;
    std::map<std::string, Object> fallbacks;
  };

  static std::size_t placeOf(ObjectKind kind) {
    return static_cast<std::size_t>(&kube::infoOf(kind) - kube::allKinds().data());
  }
  Feed& feed(ObjectKind kind) { return feeds_.at(placeOf(kind)); }
  [[nodiscard]] const Feed& feed(ObjectKind kind) const { return feeds_.at(placeOf(kind)); }
  void tell(const Change& change) const;
  void tellEveryone(ObjectKind kind) const;
  void noteIfMalformed(const Object& object);
  [[nodiscard]] bool isCurrent(const Feed& state) const;
  [[nodiscard]] std::optional<Gap> gapIn(ObjectKind kind) const;
  [[nodiscard]] std::optional<Gap> fleetGap() const;
  /// With the lock held. Gives the store the external health, and the kinds that are forbidden.
  void publishUnread();
  /// Tells the subscribers if `apply` says that it has changed the object.
  void change(ObjectKind kind, const std::string& key, FunctionRef<bool()> apply);

  const Clock& clock_;
  const std::optional<Duration> maxSilence_;
  log::Problems& problems_;
  std::vector<std::pair<std::vector<ObjectKind>, Subscriber>> subscribers_;
  mutable std::mutex mutex_;
  bool doesWithoutForbidden_ = false;
  /// Why the last pulse failed; empty if it did not.
  std::string pulseFailure_;
  FleetStore store_;
  Shared<ExternalHealthIndex> externalHealth_ = std::make_shared<const ExternalHealthIndex>();
  /// Held while a Fleet is put together. It is taken before `mutex_`, and never to store an object.
  mutable std::mutex assembling_;
  mutable health::Withholder withholder_;
  /// In the order of the kinds' table.
  std::vector<Feed> feeds_{kube::allKinds().size()};
};

}  // namespace gpumuster::cluster
