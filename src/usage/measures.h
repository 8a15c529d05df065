#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "model/labels.h"
#include "usage/period.h"

// What is asked of Prometheus about a window of time. An amount is in seconds or joules, and adds up over windows.
// The labels of pods and namespaces come with their number of samples.
namespace gpumuster::usage {

enum class Measure : std::uint8_t {
  // From gpumuster's server.
  Exported,
  Cards,
  Unavailable,
  Held,
  Pods,
  Namespaces,
  Workloads,
  // From its daemons.
  CardAttributed,
  CardEnergy,
  UseBusy,
  UseEnergy,
  CardBusy,
  CardWatched,
  // From dcgm-exporter, which has a row for each card and holder, MIG instance or share.
  DcgmCards,
  DcgmEnergy,
  DcgmRows,
  DcgmRowBusy,
  DcgmRowEnergy,
  // The rest have no recording rule.
  DcgmScraped,
  DcgmMostCards,
  DcgmMemory,
  // From kube-state-metrics.
  KubeScraped,
  KubeCapacity,
  KubeNodes,
  KubeNodesDown,
  /// By resource: the units that are not allocatable, while their node is not down.
  KubeWithdrawn,
  KubeHamiNodes,
  KubeRequests,
  KubeSidecars,
  KubePods,
  KubeJobOwners,
  KubeOwners,
  KubePodLabels,
  KubeNamespaceLabels,
};
constexpr std::size_t kMeasures = static_cast<std::size_t>(Measure::KubeNamespaceLabels) + 1;

/// The series by which it shows that an exporter was scraped.
constexpr const char* kDcgmMarker = "DCGM_FI_DEV_GPU_UTIL";
constexpr const char* kDcgmMigMarker = "DCGM_FI_PROF_GR_ENGINE_ACTIVE";
constexpr const char* kKubeMarker = "kube_node_status_capacity";
constexpr const char* kKubeInitRequests = "kube_pod_init_container_resource_requests";
constexpr const char* kGpuMatcher =
    R"*(resource=~"nvidia_com_(gpu|mig).*|amd_com_gpu|volcano_sh_vgpu_.*|gpu_intel_com_(i915|xe)")*";

/// How one exporter's series are to be read.
struct Reading {
  /// Gives a selector for a metric and further matchers.
  std::function<std::string(const std::string&, const std::string&)> select;
  /// Its scrape interval. Zero if that is not known, and the end of a series shows only by its staleness marker.
  Duration interval{0};
  /// The target's own labels may have pushed those of a series to `exported_pod` and the like.
  bool mayBeRelabelled = true;
  /// `gpumuster_ready` is not kept, so the cards themselves must show when the accounts were scraped.
  bool lacksReadiness = false;
  /// Of the pods' and namespaces' label that is wanted, as a series has it.
  std::string label;
};

/// PromQL for the window that ends at the time of its evaluation.
std::string rawQuery(Measure measure, const Reading& reading, Duration window, bool isOfWholeHours);

/// Empty for a measure that has no rule.
std::string ruleName(Measure measure);
/// PromQL for the last whole hour.
std::string ruleExpression(Measure measure);
/// PromQL over that rule's series, for the whole hours that end `delay` before the time of its evaluation, which must
/// be an hour or more.
std::string recordedQuery(Measure measure, const Reading& reading, Duration window, Duration delay);

/// What Prometheus has answered about one window.
struct Readout {
  struct Row {
    /// They outlive the readout.
    const Labels* labels;
    double value;

    /// The series' own, also where the target's has taken its name.
    [[nodiscard]] std::string operator[](const std::string& label) const;
  };

  Period window;
  std::array<std::vector<Row>, kMeasures> rows;

  [[nodiscard]] const std::vector<Row>& operator[](Measure measure) const {
    return rows.at(static_cast<std::size_t>(measure));
  }
  [[nodiscard]] double sum(Measure measure) const;
  [[nodiscard]] double most(Measure measure) const;
};

/// "label_cost_center" for "cost-center", as kube-state-metrics has it.
std::string seriesLabelFor(std::string_view key);

}  // namespace gpumuster::usage
