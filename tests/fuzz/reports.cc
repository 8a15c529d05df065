#include "health/monitor.h"
#include "host/kubelet.h"
#include "host/nvml_probe.h"
#include "host/observation.h"
#include "inputs.h"
#include "invariants.h"
#include "model/report_json.h"

namespace gpumuster::fuzz {
namespace {

void checkReport(std::string_view text) {
  const auto report = decodeReport(text);
  if (!succeeded(report)) return;
  requireStorable(*report);
  const Node node{.name = "n", .ready = true};
  const StoredReport stored{.name = "n", .report = std::make_shared<const NodeReport>(*report)};
  const views::Picture picture =
      pictureOf({std::make_shared<const Node>(node), std::make_shared<const StoredReport>(stored)});
  requireViews(picture);
  requireLabels(*picture.fleet->nodes.front(), {}, allFamilies());
}

void checkPodResources(std::string_view bytes) {
  const auto section = host::decodePodResources(bytes);
  if (!succeeded(section)) return;
  const auto stored = decodeReport(encodeReport({.kubelet = *section}));
  require(stored && stored->kubelet == *section, "a report holds whatever is decoded");
}

void checkNvmlChild(std::string_view text) {
  const NodeReport& earlier = *samplePicture().fleet->nodes.front()->report();
  const host::NvmlAnswer answer = host::readNvmlChild({.output = std::string(text)}, earlier.pci.copy(), 30s);
  require(answer.section.value || !answer.section.problem.empty(), "NVML gives cards or a problem");
  const host::Observation observation{
      .pci = {earlier.pci.copy()}, .nvml = answer.section, .look = {answer.testimony, kNow}};
  NodeReport report = host::updateReport(earlier, observation, kNow);
  Testimony log{.witness = "kernel-log", .log = LogDigest()};
  report.health = health::Monitor({}, true).assess({}, report, observation.look, log, {}, kNow);
  requireStorable(report);
}

}  // namespace

void reports(std::string_view bytes) {
  dispatch(bytes, {{"report", checkReport}, {"kubelet", checkPodResources}, {"nvml", checkNvmlChild}});
}

}  // namespace gpumuster::fuzz
