#include "usage/measures.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::usage {
namespace {

constexpr Duration kRuleStep = 30s;
constexpr auto kRuleNames = std::to_array<std::string_view>(
    {"exported_seconds", "card_seconds", "unavailable_seconds", "held_seconds", "pod_samples", "namespace_samples",
     "workload_info", "card_attributed_seconds", "card_energy_joules", "use_busy_seconds", "use_energy_joules",
     "card_busy_seconds", "card_watched_seconds", "dcgm_card_seconds", "dcgm_energy_joules", "dcgm_row_seconds",
     "dcgm_row_busy_seconds", "dcgm_row_energy_joules"});
static_assert(kRuleNames.size() == static_cast<std::size_t>(Measure::DcgmScraped));

constexpr const char* kNotOurs = R"(source!="gpumuster")";
constexpr const char* kOfCard = "cluster, node, kubernetes_node, Hostname, hostname, UUID, pci_bus_id, modelName";
constexpr const char* kOfRow =
    "cluster, UUID, GPU_I_ID, GPU_I_PROFILE, vgpu, namespace, pod, exported_namespace, exported_pod";

std::string span(Duration duration) {
  return duration % 1h == 0ms   ? fmt::format("{}h", duration / 1h)
         : duration % 1s == 0ms ? fmt::format("{}s", duration / 1s)
                                : fmt::format("{}ms", duration.count());
}

// Prometheus 2 takes in both ends of a range, and Prometheus 3 only the later.
std::string steps(Duration window, Duration step) { return fmt::format("[{}:{}]", span(window - 1ms), span(step)); }

class QueryWriter {
 public:
  QueryWriter(const Reading& reading, Duration window, bool isOfWholeHours)
      : reading_(reading), window_(window), isOfWholeHours_(isOfWholeHours) {}

  [[nodiscard]] std::string ofOurs(Measure measure) const {
    const std::string card = "cluster, node, gpu";
    switch (measure) {
      case Measure::Exported:
        return integral(reading_.lacksReadiness ? "group by (cluster) (" + now("gpumuster_gpu_info") + ')'
                                                : exported());
      case Measure::Cards:
        return integralBy(card + ", model, pci_address", own(now("gpumuster_gpu_info"), {"node"}));
      case Measure::Unavailable:
        return integralBy(card, own(now("gpumuster_gpu_unavailable_ratio"), {"node"}));
      case Measure::Held:
        return integralBy(card + ", model, namespace, pod, workload, scheme",
                          own(now("gpumuster_pod_gpu_allocated_ratio"), {"node", "namespace", "pod"}));
      case Measure::Pods:
        return "max without (job, instance) (" + samples("gpumuster_pod_info") + ')';
      case Measure::Namespaces:
        return "max without (job, instance) (" + samples("gpumuster_namespace_info") + ')';
      case Measure::Workloads:
        return "max without (job, instance) (" + ever("gpumuster_workload_info") + ')';
      case Measure::CardBusy:
        return rise(card, "gpumuster_card_busy_seconds_total");
      case Measure::CardWatched:
        return integralBy(card, now("gpumuster_card_busy_seconds_total"), "group");
      case Measure::CardAttributed:
        return rise(card, "gpumuster_card_attributed_seconds_total");
      case Measure::CardEnergy:
        return rise(card, "gpumuster_card_energy_joules_total");
      case Measure::UseBusy:
        return rise(card + ", pod_uid", "gpumuster_use_busy_seconds_total");
      default:
        return rise(card + ", pod_uid", "gpumuster_use_energy_joules_total");
    }
  }

  [[nodiscard]] std::string ofDcgm(Measure measure) const {
    const std::string power = now("DCGM_FI_DEV_POWER_USAGE", kNotOurs) + " < 1e5";
    // It has a number in place of a load that it cannot read, and none for a card in MIG mode.
    const std::string load = now(kDcgmMarker, std::string(kNotOurs) + R"(,GPU_I_ID="")") + " <= 100";
    const std::string instanceLoad = now(kDcgmMigMarker, R"(GPU_I_ID!="")") + " <= 1";
    const std::string presence = now(kDcgmMarker, kNotOurs) + " or " + instanceLoad;
    const auto ofRows = [&](const char* aggregate, const char* unit) {
      return fmt::format("{}{} or {}", integralBy(kOfRow, load, aggregate), unit,
                         integralBy(kOfRow, instanceLoad, aggregate));
    };
    switch (measure) {
      case Measure::DcgmCards:
        return integralBy(kOfCard, presence, "group");
      case Measure::DcgmEnergy:
        return integralBy("cluster, UUID", power);
      case Measure::DcgmRows:
        return ofRows("group", "");
      case Measure::DcgmRowBusy:
        return ofRows("max", " / 100");
      case Measure::DcgmRowEnergy:
        return integralBy(kOfRow, power);
      case Measure::DcgmMostCards:
        return fmt::format("max_over_time(count without (UUID, pci_bus_id) (group by ({}) ({}))[7d:1h])", kOfCard,
                           reading_.select(kDcgmMarker, kNotOurs));
      case Measure::DcgmScraped:
        return integralBy("cluster", presence, "group");
      default:
        return fmt::format("{0} or {1} + {2} + {3} or {1} + {2}", partOfMemory("TOTAL"), partOfMemory("USED"),
                           partOfMemory("FREE"), partOfMemory("RESERVED"));
    }
  }

  [[nodiscard]] std::string ofKube(Measure measure) const {
    const std::string bound = std::string(kGpuMatcher) + R"(,node!="")";
    const auto ofRequests = [&](auto read) {
      return fmt::format("({} or {})", (this->*read)("kube_pod_container_resource_requests", bound),
                         (this->*read)(kKubeInitRequests, bound));
    };
    const auto ofGpuPods = [&](const std::string& expression) {
      return fmt::format("{} and on (namespace, pod) {}", own(expression, {"namespace", "pod"}),
                         own(ofRequests(&QueryWriter::ever), {"namespace", "pod"}));
    };
    switch (measure) {
      case Measure::KubeScraped:
        return integralBy("cluster", now(kKubeMarker, kGpuMatcher), "group");
      case Measure::KubeCapacity:
        return fmt::format("max_over_time({}[{}])", reading_.select(kKubeMarker, kGpuMatcher), span(window_));
      case Measure::KubeNodes:
        return integralBy("node", own(now(kKubeMarker, kGpuMatcher), {"node"}), "group");
      case Measure::KubeNodesDown:
        return integralBy("node", nodesDown(), "group");
      case Measure::KubeWithdrawn:
        return integral(fmt::format("({} - {} > 0) unless on (node) {}", unitsOfNodes(kKubeMarker),
                                    unitsOfNodes("kube_node_status_allocatable"), nodesDown()));
      case Measure::KubeHamiNodes:
        return ever("kube_pod_info", R"(created_by_name=~".*hami.*device-plugin.*")");
      case Measure::KubeRequests:
        return ofRequests(&QueryWriter::ever);
      case Measure::KubeSidecars:
        return ofGpuPods(ever("kube_pod_init_container_info", R"(restart_policy="Always")"));
      case Measure::KubePods:
        return integral(
            fmt::format("group by (node, namespace, pod, uid) ({}) unless on (namespace, pod, uid) {} == 1",
                        own(ofRequests(&QueryWriter::now), {"node", "namespace", "pod"}),
                        own(now("kube_pod_status_phase", R"(phase=~"Succeeded|Failed")"), {"namespace", "pod"})));
      case Measure::KubeJobOwners:
        return ever("kube_job_owner", R"(owner_kind!~"|<none>")");
      case Measure::KubeOwners:
        return ofGpuPods(ever("kube_pod_owner"));
      case Measure::KubePodLabels:
        return samples("kube_pod_labels", reading_.label + R"(!="")");
      default:
        return samples("kube_namespace_labels", reading_.label + R"(!="")");
    }
  }

 private:
  // At each step, the one sample that has come since the step before. The odd margins keep whole seconds off the ends.
  [[nodiscard]] std::string now(const std::string& metric, const std::string& matchers = "") const {
    const std::string series = reading_.select(metric, matchers);
    if (reading_.interval == 0ms) return series + " offset 250ms";
    return fmt::format("last_over_time({}[{}] offset 250ms)", series, span(reading_.interval + 500ms));
  }

  [[nodiscard]] std::string throughout(const std::string& metric, const std::string& matchers) const {
    // Without an interval, a step sees a series for a while after its last sample.
    const Duration range = reading_.interval == 0ms ? window_ + kRuleStep : std::max(window_, reading_.interval);
    return fmt::format("{}[{}] offset 250ms", reading_.select(metric, matchers), span(range + 500ms));
  }
  [[nodiscard]] std::string ever(const std::string& metric, const std::string& matchers = "") const {
    return "last_over_time(" + throughout(metric, matchers) + ')';
  }
  [[nodiscard]] std::string samples(const std::string& metric, const std::string& matchers = "") const {
    return "count_over_time(" + throughout(metric, matchers) + ')';
  }

  // The parts add up only within one scrape, so all are taken at one time.
  [[nodiscard]] std::string partOfMemory(const char* part) const {
    return fmt::format("last_over_time(max by (UUID) ({})[{}:5m])",
                       reading_.select(fmt::format("DCGM_FI_DEV_FB_{}", part), R"(vgpu="",GPU_I_ID="")"),
                       span(window_ + 5min));
  }

  [[nodiscard]] std::string own(std::string expression, std::initializer_list<const char*> labels) const {
    for (const char* label : labels) {
      if (reading_.mayBeRelabelled)
        expression = fmt::format(R"*(label_replace({0}, "{1}", "$1", "exported_{1}", "(.+)"))*", expression, label);
    }
    return expression;
  }

  [[nodiscard]] std::string nodesDown() const {
    return own(fmt::format("({} == 1 or {} == 0)", now("kube_node_spec_unschedulable"),
                           now("kube_node_status_condition", R"(condition="Ready",status="true")")),
               {"node"});
  }

  [[nodiscard]] std::string unitsOfNodes(const std::string& metric) const {
    return fmt::format("max by (node, resource) ({})", own(now(metric, kGpuMatcher), {"node"}));
  }

  [[nodiscard]] std::string exported() const {
    return fmt::format("group by (cluster) ({} == 1 unless on (cluster, job, instance) ({} == 1 or {} == 1))",
                       now("gpumuster_ready"), now("gpumuster_ledger_withheld"), now("gpumuster_pod_series_withheld"));
  }

  [[nodiscard]] std::string integral(const std::string& expression) const {
    const Duration step = reading_.interval == 0ms ? kRuleStep : reading_.interval;
    const std::string range = steps(std::max(window_, step), step);
    const auto seconds = [](Duration duration) { return std::chrono::duration<double>(duration).count(); };
    if (isOfWholeHours_ && kHour % step == 0ms)
      return fmt::format("sum_over_time(({}){}) * {}", expression, range, seconds(step));
    // How many steps there are depends on where the window begins.
    return fmt::format("sum_over_time(({0}){1}) * {2} / scalar(count_over_time(vector(1){1}))", expression, range,
                       seconds(window_));
  }

  // Replicas are merged at each step, so that a failover within the window loses nothing.
  [[nodiscard]] std::string integralBy(const std::string& labels, const std::string& expression,
                                       const char* aggregate = "max") const {
    return integral(fmt::format("{} by ({}) ({})", aggregate, labels, expression));
  }

  // In short slots, so that what a counter rose by during a gap is left out, as the time held then is.
  [[nodiscard]] std::string rise(const std::string& labels, const std::string& counter) const {
    const auto merged = [&](const char* function, Duration range) {
      return fmt::format("max by ({}, container_id) ({}({}[{}]))", labels, function, reading_.select(counter, ""),
                         span(range));
    };
    if (!isOfWholeHours_)
      return fmt::format("sum by ({}) ({}) * {}", labels, merged("rate", std::max(window_, 3 * reading_.interval)),
                         window_ / 1s);
    const Duration slot = reading_.interval <= 75s ? 5min : 20min;
    return fmt::format("sum by ({}) (sum_over_time(({}){}))", labels, merged("increase", slot), steps(window_, slot));
  }

  const Reading& reading_;
  Duration window_;
  bool isOfWholeHours_;
};

}  // namespace

std::string rawQuery(Measure measure, const Reading& reading, Duration window, bool isOfWholeHours) {
  const QueryWriter writer(reading, std::max<Duration>(window, 1s), isOfWholeHours);
  return measure < Measure::DcgmCards     ? writer.ofOurs(measure)
         : measure < Measure::KubeScraped ? writer.ofDcgm(measure)
                                          : writer.ofKube(measure);
}

std::string ruleName(Measure measure) {
  const auto place = static_cast<std::size_t>(measure);
  return place < kRuleNames.size() ? fmt::format("gpumuster:{}:1h", kRuleNames.at(place)) : "";
}

// A subquery's steps are multiples of their length, whenever the rule is evaluated.
std::string ruleExpression(Measure measure) {
  const Reading reading{[](const std::string& metric, const std::string& matchers) {
    return matchers.empty() ? metric : fmt::format("{}{{{}}}", metric, matchers);
  }};
  return fmt::format("last_over_time(({}){})", rawQuery(measure, reading, kHour, true), steps(kHour, kHour));
}

// An hour's sample lies in the hour after it. If one hour has two, isUniform() has each hour read by itself.
std::string recordedQuery(Measure measure, const Reading& reading, Duration window, Duration delay) {
  return fmt::format(
      "max without (prometheus, prometheus_replica, replica, rule_replica) ({}_over_time({}[{}] offset {}))",
      window == kHour ? "last" : "sum", reading.select(ruleName(measure), ""), span(window), span(delay - kHour + 1ms));
}

std::string Readout::Row::operator[](const std::string& label) const {
  const std::string_view own = labelValue(*labels, "exported_" + label);
  return printable(own.empty() ? labelValue(*labels, label) : own, 400);
}

double Readout::sum(Measure measure) const {
  double total = 0;
  for (const Row& row : (*this)[measure]) total += row.value;
  return total;
}

double Readout::most(Measure measure) const {
  double largest = 0;
  for (const Row& row : (*this)[measure]) largest = std::max(largest, row.value);
  return largest;
}

std::string seriesLabelFor(std::string_view key) {
  std::string name = "label_";
  for (std::size_t at = 0; at < key.size(); ++at) {
    const bool beginsWord = key[at] >= 'A' && key[at] <= 'Z' && at > 0 && isAlphanumeric(key[at - 1]) &&
                            !(key[at - 1] >= 'A' && key[at - 1] <= 'Z');
    name.append(beginsWord ? "_" : "") += isAlphanumeric(key[at]) ? key[at] : '_';
  }
  return lowerCase(name);
}

}  // namespace gpumuster::usage
