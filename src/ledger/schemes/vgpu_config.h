#pragma once

#include <string>
#include <vector>

#include "ledger/scheme.h"
#include "model/fleet.h"

namespace gpumuster::ledger {

/// One way to divide a card in MIG mode.
struct MigGeometry {
  std::string name;
  /// Each instance's profile and MiB, by position.
  std::vector<std::pair<std::string, std::int64_t>> instances;
};

struct MigModels {
  /// Parts of a card's type.
  std::vector<std::string> models;
  std::vector<MigGeometry> geometries;
};

/// What Volcano and HAMi, which began as one program, have in their `device-config.yaml`.
struct VgpuConfig {
  std::string countResource;
  std::string memoryResource;
  std::string percentResource;
  std::string coresResource;
  /// MiB in one unit of `memoryResource`.
  std::int64_t memoryFactor = 1;
  /// In MiB; zero for the whole card.
  std::int64_t defaultMemory = 0;
  std::int64_t defaultCores = 0;
  std::vector<MigModels> migModels;

  /// Null if no entry is for a card of that type.
  [[nodiscard]] const std::vector<MigGeometry>* geometriesFor(std::string_view type) const;
  [[nodiscard]] bool names(std::string_view resource) const;
};

/// `defaults` with what `map` says, if there is one. One that cannot be read is reported, and changes nothing.
VgpuConfig readVgpuConfig(const ConfigMap* map, const char* factorKey, VgpuConfig defaults,
                          std::vector<Finding>& findings);

bool anyNodeHasAnnotation(const Fleet& fleet, std::string_view prefix);

/// Any tenant can make a ConfigMap of a scheduler's name, so only those in the schedulers' usual namespaces count.
template <class T>
Shared<ConfigMap> findTrustedConfig(const Fleet& fleet) {
  const auto all = fleet.others->all<T>();
  for (const std::string_view trusted : {"kube-system", "volcano-system", "hami-system", "hami", ""}) {
    for (const auto& map : all) {
      if (map->namespaceName == trusted) return map;
    }
  }
  return nullptr;
}

}  // namespace gpumuster::ledger
