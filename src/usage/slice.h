#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpus/catalog.h"
#include "usage/measures.h"

// Who held and used what in one window. Amounts are in card-seconds and joules.
namespace gpumuster::usage {

constexpr const char* kUnknown = "unknown";

/// One card, or those of a node's model that cannot be told apart.
struct CardTime {
  std::string node;
  std::string gpu;
  std::string model;
  double existed = 0;
  /// Of the time in which nobody held it.
  double unavailable = 0;
  std::optional<double> joules;
  std::string pciAddress;
};

/// One pod's hold on one card, or on some of a node's.
struct Tenure {
  std::string node;
  std::string gpu;
  std::string model;
  std::string namespaceName;
  /// Empty for a ResourceClaim that no pod uses.
  std::string pod;
  /// Its top owner; empty for a bare pod.
  std::string workload;
  /// The value of the label that was asked for: the pod's, else its namespace's.
  std::string label;
  double held = 0;
  /// The part of `held` for which its use is known, and that use. A share can use more than it holds.
  double measured = 0;
  double used = 0;
  std::optional<double> joules;
};

/// What a reader must be told, once for a whole period.
enum class Caveat : std::uint8_t {
  FromKubeStateMetrics,
  FromDcgmAlone,
  UnitsAsCards,
  KaiHoldersUnknown,
  Oversubscribed
};

struct Slice {
  Period window;
  /// The seconds for which it is known who held what.
  double covered = 0;
  /// No node's cards of a model are held and unavailable for longer than they existed.
  std::vector<CardTime> cards;
  std::vector<Tenure> tenures;
  std::set<Caveat> caveats;
};

/// Exported, KubeScraped or DcgmScraped: the one whose exporter knows the holders for the longest, and ours on a tie.
Measure bestSourceIn(const Readout& readout);

/// False if the accounts or a card's measurements cover only a part of the window, or some of it twice. The sums then
/// no longer tell which pods were there at that time, so a long window is better read by the hour.
bool isUniform(const Readout& readout);

/// `label` is as seriesLabelFor() gives it, or empty.
Slice sliceOf(const Readout& readout, const std::string& label, const Catalog& catalog);

}  // namespace gpumuster::usage
