#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "kube/watcher.h"
#include "model/fleet_store.h"
#include "triage/withholding.h"

namespace gpumuster::sources {

/// The Fleet that watchers keep current, and whether it can be trusted just now. Thread-safe.
class LiveFleet final : public kube::ObjectSink {
 public:
  /// Called after each change, with no lock held. An empty key means any object of the kind, and the key of a
  /// NodeFeature or a heartbeat is its node's name.
  using Listener = std::function<void(ObjectKind, const std::string& key)>;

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
  LiveFleet(const Clock& clock, std::optional<Duration> maxSilence, log::Problems& problems, Listener listener,
            std::int64_t maxWithheldPercent = triage::kDefaultMaxWithheldPercent)
      : clock_(clock),
        maxSilence_(maxSilence),
        problems_(problems),
        listener_(std::move(listener)),
        withholder_(maxWithheldPercent) {}

  void replace(ObjectKind kind, const std::vector<Object>& objects) override;
  void put(const Object& object) override;
  void erase(ObjectKind kind, const std::string& key) override;
  [[nodiscard]] Object reuse(Object object) const override;
  void confirm(ObjectKind kind) override;
  void fail(ObjectKind kind, const Error& error) override;

  /// Objects from files or this machine. Each stands wherever the cluster has none of its name.
  void putFallbacks(const std::vector<Object>& objects);

  /// The listener hears of it as of any Node.
  void setWitnesses(Shared<Witnesses> witnesses);
  /// Makes it the fleet of that time.
  void setTakenAt(WallTime time);
  /// The listener is not told.
  void setCephUsage(const std::vector<CephUsage>& usage);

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
  [[nodiscard]] Shared<NodeState> node(const std::string& name) const;
  [[nodiscard]] Shared<LabelInputs> labelInputs() const;
  [[nodiscard]] std::vector<Shared<CephCluster>> cephClusters() const;
  [[nodiscard]] std::vector<Shared<NodeFeature>> orphanedFeatures() const;

 private:
  struct Feed {
    std::optional<Instant> confirmed;
    std::string failure;
    bool awaited = false;
    bool denied = false;
    std::int64_t lists = 0;
    std::int64_t errors = 0;
    std::map<std::string, Object> fallbacks;
  };

  Feed& feed(ObjectKind kind) { return feeds_.at(static_cast<std::size_t>(kind)); }
  void noteIfMalformed(const Object& object);
  [[nodiscard]] bool isCurrent(const Feed& state) const;
  [[nodiscard]] std::optional<Gap> gapIn(ObjectKind kind) const;
  [[nodiscard]] std::optional<Gap> fleetGap() const;
  /// Tells the listener if `apply` says that it has changed the object.
  void change(ObjectKind kind, const std::string& key, FunctionRef<bool()> apply);

  const Clock& clock_;
  const std::optional<Duration> maxSilence_;
  log::Problems& problems_;
  const Listener listener_;
  mutable std::mutex mutex_;
  FleetStore store_;
  mutable triage::Withholder withholder_;
  std::array<Feed, kObjectKinds> feeds_;
};

}  // namespace gpumuster::sources
