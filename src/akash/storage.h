#pragma once

#include <string>
#include <vector>

#include "akash/settings.h"
#include "model/fleet.h"

namespace gpumuster::akash {

struct StorageStatus {
  std::string name;
  /// Nodes get its label and list it among their classes.
  bool offered = false;
  /// Its capacity is in the inventory too, without which a provider takes no order for it.
  bool measured = false;
  /// Why one of the two is false, and what to do about it.
  std::string reason;
  std::string action;

  /// The reason as a sentence that names the class.
  [[nodiscard]] std::string summary() const;
};

/// A verdict for each class that is configured or labelled for Akash, by name. Only with a Fleet is any measured.
std::vector<StorageStatus> judgeStorage(const std::vector<Shared<StorageClass>>& classes, const Settings& settings);
std::vector<StorageStatus> judgeStorage(const Fleet& fleet, const Settings& settings);

/// The Ceph clusters behind the offered classes.
Names offeredCephClusters(const std::vector<Shared<StorageClass>>& classes, const Settings& settings);

/// The offered classes that the configuration does not exclude on this node.
std::vector<std::string> storageClassesOf(const std::string& node, const std::vector<StorageStatus>& verdicts,
                                          const Settings& settings);

}  // namespace gpumuster::akash
