#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/symbol.h"
#include "gpus/catalog.h"
#include "model/report.h"

namespace gpumuster {

/// How a card is known, from the best source to the weakest.
enum class Evidence : std::uint8_t { Report, Registration, AkashLabels, GfdLabels, Labeller, Capacity };

/// How sure it is that a card is one card.
enum class Tally : std::uint8_t {
  /// Its source counts cards.
  Counted,
  /// From the capacity, by what labels say of sharing and partitions.
  Derived,
  /// From a capacity that may count slots, or from instances that may not fill their cards.
  Uncertain
};

/// One physical GPU. Empty text means "not known".
struct Card {
  Evidence evidence = Evidence::Report;
  /// Its ids and its name in Akash's terms: the catalog's entry, or else a guess.
  CatalogEntry model;
  bool catalogued = false;
  /// The maker's name for it.
  Symbol product;
  Symbol pciAddress;
  Symbol uuid;
  /// As the driver reports it, else the nominal size.
  std::optional<std::int64_t> memoryBytes;
  std::optional<std::int64_t> numaNode;
  Symbol driver;
  Symbol driverVersion;
  std::optional<bool> migEnabled;
  std::vector<MigInstance> migInstances;
  /// What keeps the driver from describing it.
  Symbol problem;
  bool lost = false;
  /// It has failed a health check, and is among those that are withheld for that.
  bool withheld = false;
  Tally tally = Tally::Counted;
  /// For Evidence::Labeller: its name.
  std::string_view labeller;

  [[nodiscard]] std::string_view evidenceName() const {
    constexpr std::array kNames{"report", "registration", "akash-labels", "gfd-labels", "", "capacity"};
    return evidence == Evidence::Labeller ? labeller : kNames.at(static_cast<std::size_t>(evidence));
  }
  [[nodiscard]] bool isUncertain() const { return tally == Tally::Uncertain; }
  [[nodiscard]] CardId id() const { return {uuid, pciAddress}; }
  [[nodiscard]] bool inService() const { return !lost && !withheld; }
};

}  // namespace gpumuster
