#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/symbol.h"

namespace gpumuster {

/// What Akash calls one PCI device. Many ids share a name.
struct CatalogEntry {
  /// "10de", "2330".
  Symbol vendorId;
  Symbol deviceId;
  /// "nvidia", "h100", "SXM5", "80Gi".
  Symbol vendor;
  Symbol name;
  Symbol interface;
  Symbol memorySize;
  bool operator==(const CatalogEntry&) const = default;
};

class Catalog {
 public:
  static const Catalog& builtIn();

  /// Replaces any entry with the same ids.
  void add(CatalogEntry entry);
  /// Adds the entries of a file in Akash's format. Returns why any of them were skipped; if the whole is unusable, it
  /// fails and adds nothing. In place of a skipped entry comes `earlier`'s, so that a slip in an edit renames no card.
  Result<std::vector<std::string>> addAkashJson(std::string_view text, const Catalog* earlier = nullptr);

  /// The pointers last as long as the catalog is unchanged.
  [[nodiscard]] const CatalogEntry* find(const std::string& vendorId, const std::string& deviceId) const;
  [[nodiscard]] std::vector<const CatalogEntry*> named(std::string_view vendor, std::string_view name) const;

 private:
  using Ids = std::pair<std::string, std::string>;

  std::map<Ids, CatalogEntry> entries_;
  std::map<std::string, std::set<Ids>, std::less<>> idsByName_;
};

/// A whole catalog file, on one line, that holds just this entry.
std::string catalogLine(const CatalogEntry& entry);

/// "nvidia", "amd" or "intel"; the id itself for any other.
std::string vendorName(const std::string& vendorId);

}  // namespace gpumuster
