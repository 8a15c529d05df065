#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "akash/inventory.h"

namespace gpumuster::akash {

/// Encodes inventories as Akash's Cluster message, doing the work only for the nodes that have changed since the last
/// call. Every quantity is present, as "0" if need be. Thread-safe.
class ClusterEncoder {
 public:
  /// The same pointer for as long as the bytes stay the same.
  Shared<std::string> encode(const Shared<Fleet>& fleet, const Shared<Settings>& settings);

 private:
  struct EncodedNode {
    std::weak_ptr<const NodeState> state;
    /// Its place in `cluster_`.
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  std::mutex mutex_;
  std::weak_ptr<const Fleet> fleet_;
  Shared<Settings> settings_;
  std::vector<Shared<StorageClass>> storageClasses_;
  std::vector<EncodedNode> nodes_;
  Shared<std::string> cluster_;
};

/// What, followed by a Cluster message of that size, makes a provider's Status with that inventory and no leases.
std::string statusBefore(std::size_t clusterBytes, WallTime now);

}  // namespace gpumuster::akash
