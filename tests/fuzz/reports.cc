#include "health/monitor.h"
#include "inputs.h"
#include "invariants.h"
#include "model/report_json.h"
#include "node/kubelet.h"
#include "node/nvml_probe.h"
#include "node/observation.h"

namespace gpumuster::fuzz {
namespace {

void checkReport(std::string_view text) {
  const auto report = decodeReport(text);
  if (!succeeded(report)) return;
  requireStorable(*report);
  const Node node{.name = "n", .ready = true};
  const StoredReport stored{.name = "n", .report = std::make_shared<const NodeReport>(*report)};
  const api::ViewContext context =
      contextOf({std::make_shared<const Node>(node), std::make_shared<const StoredReport>(stored)});
  requireViews(context);
  requireLabels(*context.fleet->nodes.front(), {}, allFamilies());
}

void checkPodResources(std::string_view bytes) {
  const auto section = node::decodePodResources(bytes);
  if (!succeeded(section)) return;
  const auto stored = decodeReport(encodeReport({.kubelet = *section}));
  require(stored && stored->kubelet == *section, "a report holds whatever is decoded");
}

void checkNvmlChild(std::string_view text) {
  const NodeReport& earlier = *sampleContext().fleet->nodes.front()->report();
  const node::NvmlAnswer answer = node::readNvmlChild({.output = std::string(text)}, earlier.pci.copy(), 30s);
  require(answer.section.value || !answer.section.problem.empty(), "NVML gives cards or a problem");
  const node::Observation observation{
      .pci = {earlier.pci.copy()}, .nvml = answer.section, .localSample = {answer.healthSample, kNow}};
  NodeReport report = node::updateReport(earlier, observation, kNow);
  HealthSample log{.source = "kernel-log", .log = LogDigest()};
  report.health = health::Monitor({}, true).assess({}, report, observation.localSample, log, {}, kNow);
  requireStorable(report);
}

}  // namespace

void reports(std::string_view bytes) {
  dispatch(bytes, {{"report", checkReport}, {"kubelet", checkPodResources}, {"nvml", checkNvmlChild}});
}

}  // namespace gpumuster::fuzz
