#include "usage/slice.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ledger/schemes/kai.h"
#include "usage/kube_accounts.h"
#include "usage/measuring.h"

namespace gpumuster::usage {
namespace {

using NamePair = std::pair<std::string, std::string>;

// Two exporters are scraped at different moments, so the same coverage differs a little.
constexpr double kSameCoverage = 0.99;

void addOwnAccounts(const Readout& readout, Slice& slice) {
  // The cards are also exported to a scrape that is refused the pods, and that time is not covered.
  const double scale = std::min(slice.covered / std::max(readout.most(Measure::Cards), 1.0), 1.0);
  std::map<NamePair, double> unavailable;
  for (const auto& row : readout[Measure::Unavailable]) unavailable[{row["node"], row["gpu"]}] += row.value;
  for (const auto& row : readout[Measure::Cards])
    slice.cards.push_back({row["node"], row["gpu"], row["model"], row.value * scale,
                           std::exchange(unavailable[{row["node"], row["gpu"]}], 0) * scale, std::nullopt,
                           row["pci_address"]});
  for (const auto& row : readout[Measure::Held]) {
    if (row.value > 0)
      slice.tenures.push_back(
          {row["node"], row["gpu"], row["model"], row["namespace"], row["pod"], row["workload"], "", row.value});
  }
}

// A holder whose card is not known is on those of its node for which dcgm-exporter names it, as far as they go.
void placeByCredits(const DcgmRecord& dcgm, Slice& slice) {
  std::set<NamePair> cards;
  for (const CardTime& card : slice.cards) cards.emplace(card.node, card.gpu);
  std::vector<Tenure> parts;
  for (Tenure& one : slice.tenures) {
    const auto credits = dcgm.credits.find(one.namespaceName + '/' + one.pod);
    if (one.gpu != kUnknown || credits == dcgm.credits.end()) continue;
    double total = 0;
    for (const auto& [uuid, credit] : credits->second) total += cards.contains({one.node, uuid}) ? credit.seconds : 0;
    const double placed = total >= one.held * kSameCoverage ? one.held : total;
    for (const auto& [uuid, credit] : credits->second) {
      if (!cards.contains({one.node, uuid}) || credit.seconds == 0) continue;
      Tenure& part = parts.emplace_back(one);
      std::tie(part.gpu, part.model) = std::tie(uuid, dcgm.cards.at(uuid).model);
      part.held = placed * credit.seconds / total;
    }
    one.held -= placed;
  }
  std::erase_if(slice.tenures, [](const Tenure& one) { return one.held <= 0; });
  std::ranges::move(parts, std::back_inserter(slice.tenures));
}

// Shares that are promised beyond the cards are scaled down, since nobody can have had more than there was.
void balance(Slice& slice) {
  struct Pool {
    double existed = 0;
    double unavailable = 0;
    double held = 0;
  };
  std::set<std::string> mixedNodes;
  std::map<NamePair, Pool> pools;
  for (const CardTime& card : slice.cards) pools[{card.node, card.model}];
  for (const Tenure& one : slice.tenures) {
    if (!pools.contains({one.node, one.model})) mixedNodes.insert(one.node);
  }
  const auto poolOf = [&](const auto& one) -> Pool& {
    return pools[{one.node, mixedNodes.contains(one.node) ? "" : one.model}];
  };
  for (const CardTime& card : slice.cards) {
    poolOf(card).existed += card.existed;
    poolOf(card).unavailable += card.unavailable;
  }
  for (const Tenure& one : slice.tenures) poolOf(one).held += one.held;
  for (CardTime& card : slice.cards) {
    const Pool& pool = poolOf(card);
    if (card.unavailable > 0) card.unavailable *= std::clamp((pool.existed - pool.held) / pool.unavailable, 0.0, 1.0);
  }
  for (Tenure& one : slice.tenures) {
    const Pool& pool = poolOf(one);
    if (pool.existed == 0) {
      slice.cards.push_back({one.node, one.gpu, one.model, one.held});
    } else if (pool.held > pool.existed) {
      if (pool.held > pool.existed * 1.01 + 120) slice.caveats.insert(Caveat::Oversubscribed);
      one.held *= pool.existed / pool.held;
      one.measured *= pool.existed / pool.held;
    }
  }
}

// A reservation pod holds its card for pods that request nothing, and that the other exporters therefore do not show.
void disownKaiReservations(Slice& slice) {
  // No namespace or workload can have this name.
  constexpr const char* kUnknownHolder = "(unknown)";
  for (Tenure& one : slice.tenures) {
    if (!ledger::isKaiReservationNamespace(one.namespaceName)) continue;
    one.namespaceName = one.workload = kUnknownHolder;
    slice.caveats.insert(Caveat::KaiHoldersUnknown);
  }
}

void nameTopOwners(const Readout& readout, Slice& slice) {
  // Owners can be written in a circle.
  constexpr int kMaxDepth = 8;
  std::map<NamePair, std::string> owners;
  for (const auto& row : readout[Measure::KubeJobOwners])
    owners[{row["namespace"], "Job/" + row["job_name"]}] = row["owner_kind"] + '/' + row["owner_name"];
  for (const auto& row : readout[Measure::Workloads]) owners[{row["namespace"], row["workload"]}] = row["owner"];
  for (Tenure& one : slice.tenures) {
    for (int depth = 0; depth < kMaxDepth && owners.contains({one.namespaceName, one.workload}); ++depth)
      one.workload = owners[{one.namespaceName, one.workload}];
  }
}

using Weights = std::map<std::string, double>;

// By namespace and pod, or by namespace alone: the samples that had each value.
std::map<NamePair, Weights> labelsIn(const Readout& readout, const std::string& label, Measure ofPods,
                                     Measure ofNamespaces) {
  std::map<NamePair, Weights> values;
  for (const auto& row : readout[ofPods]) values[{row["namespace"], row["pod"]}][row[label]] += row.value;
  for (const auto& row : readout[ofNamespaces]) values[{row["namespace"], ""}][row[label]] += row.value;
  return values;
}

// A name that had several values in the window, as when its pod was made anew, is divided among them.
void addLabels(const Readout& readout, const std::string& label, Slice& slice) {
  const auto ours = labelsIn(readout, label, Measure::Pods, Measure::Namespaces);
  const auto kubes = labelsIn(readout, label, Measure::KubePodLabels, Measure::KubeNamespaceLabels);
  const auto divide = [&](const std::map<NamePair, Weights>& values, bool isOfPods) {
    std::vector<Tenure> divided;
    for (Tenure& one : slice.tenures) {
      const auto found = one.label.empty() ? values.find({one.namespaceName, isOfPods ? one.pod : ""}) : values.end();
      if (found == values.end()) {
        divided.push_back(std::move(one));
        continue;
      }
      double total = 0;
      for (const auto& [value, weight] : found->second) total += weight;
      for (const auto& [value, weight] : found->second) {
        Tenure& part = divided.emplace_back(one);
        part.label = value;
        for (double* amount : {&part.held, &part.measured, &part.used}) *amount *= weight / std::max(total, 1.0);
        if (part.joules) *part.joules *= weight / std::max(total, 1.0);
      }
    }
    slice.tenures = std::move(divided);
  };
  for (const bool isOfPods : {true, false}) {
    for (const auto* values : {&ours, &kubes}) {
      if (!values->empty()) divide(*values, isOfPods);
    }
  }
}

}  // namespace

Measure bestSourceIn(const Readout& readout) {
  const double ours = readout.most(Measure::Exported);
  const double kube = readout.most(Measure::KubeScraped);
  if (ours > 0 && ours >= kube * kSameCoverage) return Measure::Exported;
  // dcgm-exporter alone cannot tell shares from cards, so it is the last resort.
  return kube > 0 ? Measure::KubeScraped : Measure::DcgmScraped;
}

bool isUniform(const Readout& readout) {
  const double slack = readout.window.seconds() * (1 - kSameCoverage);
  if (std::abs(readout.most(Measure::Exported) - readout.window.seconds()) > slack) return false;
  std::map<std::string, double> existed;
  for (const auto& row : readout[Measure::Cards]) existed[row["gpu"]] = std::max(existed[row["gpu"]], row.value);
  const auto isPartial = [&](const Readout::Row& row, const char* id) {
    return row.value > 0 && row.value < existed[row[id]] - 2 * slack;
  };
  return std::ranges::none_of(readout[Measure::CardAttributed],
                              [&](const auto& row) { return isPartial(row, "gpu"); }) &&
         std::ranges::none_of(readout[Measure::CardWatched], [&](const auto& row) { return isPartial(row, "gpu"); }) &&
         std::ranges::none_of(readout[Measure::DcgmCards], [&](const auto& row) { return isPartial(row, "UUID"); });
}

Slice sliceOf(const Readout& readout, const std::string& label, const Catalog& catalog) {
  const Measure source = bestSourceIn(readout);
  Slice slice{readout.window, std::min(readout.most(source), readout.window.seconds())};
  if (slice.covered == 0) return slice;
  const DcgmRecord dcgm = dcgmRecordOf(readout, catalog);
  Withdrawals withdrawals;
  if (source == Measure::Exported) {
    addOwnAccounts(readout, slice);
  } else {
    withdrawals = addKubeAccounts(readout, dcgm, slice);
    slice.caveats.insert(source == Measure::KubeScraped ? Caveat::FromKubeStateMetrics : Caveat::FromDcgmAlone);
  }
  if (!dcgm.credits.empty()) placeByCredits(dcgm, slice);
  addWithdrawals(withdrawals, slice);
  addMeasurements(readout, dcgm, slice);
  balance(slice);
  if (source != Measure::Exported) disownKaiReservations(slice);
  nameTopOwners(readout, slice);
  if (!label.empty()) addLabels(readout, label, slice);
  return slice;
}

}  // namespace gpumuster::usage
