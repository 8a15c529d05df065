#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/function_ref.h"
#include "cluster/list_edits.h"
#include "kube/kind_table.h"
#include "model/fleet.h"

namespace gpumuster {

/// The objects that exist now, grouped by node. A change costs the work of one node, and objects may arrive in any
/// order: a pod can come before its node. Not thread-safe; what it hands out is immutable.
class FleetStore {
 public:
  /// Adds or replaces, and says whether that changed anything. A malformed report keeps the content of the version
  /// before it.
  bool put(const Object& object);
  /// The failures in a report stay known until its node has another.
  void erase(ObjectKind kind, const std::string& key);
  /// Makes `objects` all that there is of their kind.
  void replace(ObjectKind kind, const std::vector<Object>& objects);
  /// It has been given all that there is of that kind. replace() says so too.
  void noteListed(ObjectKind kind);
  /// Its objects stay, but are no longer known to be all.
  void noteUnlisted(ObjectKind kind);
  void setCephUsage(std::vector<CephUsage> usage);
  void setTakenAt(std::optional<WallTime> time);
  void setExternalHealth(Shared<ExternalHealthIndex> externalHealth);

  [[nodiscard]] std::optional<Object> get(ObjectKind kind, const std::string& key) const;
  /// Null unless the Node exists.
  [[nodiscard]] Shared<NodeState> node(const std::string& name) const;
  [[nodiscard]] Shared<LabelInputs> labelInputs() const;
  [[nodiscard]] std::vector<Shared<CephCluster>> cephClusters() const;
  [[nodiscard]] bool hasGpuSlices() const;
  /// The NodeFeatures that name a node which does not exist.
  [[nodiscard]] std::vector<Shared<NodeFeature>> orphanedFeatures() const;
  [[nodiscard]] Shared<RepairInputs> repairInputs() const;
  /// What one node's accounts depend on besides its state. Its cost does not grow with the fleet.
  [[nodiscard]] Fleet withoutNodes() const;
  /// The same pointer until something changes.
  [[nodiscard]] Shared<Fleet> fleet() const;
  /// Calls `release` as soon as it has taken what has changed, before it puts the Fleet together. From then on,
  /// another thread may call anything but fleet().
  [[nodiscard]] Shared<Fleet> fleet(FunctionRef<void()> release) const;

 private:
  /// Objects are found by their keys, which are not stored.
  struct ByKey {
    using is_transparent = void;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): only used within one expression.
    static const std::string& key(const std::string& given) { return given; }
    static std::string key(const Object& object) { return object.key(); }
    std::size_t operator()(const auto& one) const { return hashOf(key(one)); }
    bool operator()(const auto& a, const auto& b) const { return key(a) == key(b); }
  };
  using Index = std::unordered_set<Object, ByKey, ByKey>;

  /// What refers to a node's name, whether or not the Node exists. Each list is in the order of a NodeState's.
  struct Slot {
    std::vector<Shared<Pod>> pods;
    std::vector<Shared<Heartbeat>> heartbeats;
    std::vector<Shared<NodeFeature>> features;
    std::vector<Shared<ResourceSlice>> slices;
    std::vector<Shared<ResourceClaim>> claims;
    /// A report that held a failure when it was deleted.
    Shared<StoredReport> deleted;
    /// Assembled on first use.
    mutable Shared<NodeState> state;

    [[nodiscard]] bool isUnused() const {
      return pods.empty() && heartbeats.empty() && features.empty() && slices.empty() && claims.empty() && !deleted;
    }
  };

  /// A claim names its devices by pool, and a pool's slices name their node.
  struct Pool {
    std::vector<Shared<ResourceSlice>> slices;
    std::vector<Shared<ResourceClaim>> claims;
  };

  /// Of a Fleet's long lists, since the last one was made.
  struct Edits {
    ListEdits<NodeState> nodes;
    ListEdits<PersistentVolume> volumes;
    ListEdits<Pod> waiting;
    ListEdits<Pod> failed;
    ListEdits<ResourceClaim> claims;

    /// Edits that were taken and then lost would leave every later Fleet wrong, so it must not throw.
    [[nodiscard]] Shared<Fleet> fillIn(Fleet rest, const Fleet& last) const noexcept;
  };

  Index& index(ObjectKind kind) { return objects_[kind]; }
  [[nodiscard]] const Index& index(ObjectKind kind) const;
  template <class T>
  [[nodiscard]] Shared<T> find(const std::string& key) const;
  template <class T>
  [[nodiscard]] std::vector<Shared<T>> sortedByName() const;
  [[nodiscard]] std::vector<Object> inOrder(ObjectKind kind) const;
  [[nodiscard]] Object withLastGoodContent(const Object& object) const;
  [[nodiscard]] std::vector<Shared<ResourceClaim>> claimsOn(const Slot& slot) const;
  [[nodiscard]] Shared<ObjectSet> others() const;
  [[nodiscard]] Shared<JobInputs> jobInputs() const;
  void remove(ObjectKind kind, const std::string& key);
  void outdate(const std::string& name, const Slot& slot);
  void dropIfUnused(const std::string& name);
  void updateGroups(const std::string& key, const Object& object, bool present);
  void updatePool(const std::string& name, const Object& object, bool present);
  void updateSlot(const Object& object, bool present);

  std::map<ObjectKind, Index> objects_;
  /// By key, of the kinds that can be many and that are listed in order, so that none of them is ever sorted.
  std::map<ObjectKind, std::map<std::string, Object>> ordered_;
  std::map<std::string, Slot> slots_;
  std::map<std::string, Pool> pools_;
  std::set<ObjectKind> listed_;
  std::vector<CephUsage> ceph_;
  std::optional<WallTime> takenAt_;
  Shared<ExternalHealthIndex> externalHealth_ = std::make_shared<const ExternalHealthIndex>();
  mutable bool hasChanged_ = true;
  mutable Edits edits_;
  /// The slots whose state may differ from that in the last Fleet.
  mutable std::set<std::string> outdated_;
  /// Only fleet() touches it.
  mutable Shared<Fleet> last_ = std::make_shared<const Fleet>();
  mutable Shared<ObjectSet> others_;
  mutable Shared<JobInputs> jobInputs_;
  mutable Shared<RepairInputs> repairInputs_;
  mutable Shared<LabelInputs> labelInputs_;
};

}  // namespace gpumuster
