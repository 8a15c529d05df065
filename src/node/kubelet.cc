#include "node/kubelet.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <protozero/pbf_reader.hpp>

#include "base/function_ref.h"
#include "base/text.h"
#include "model/report_json.h"
#include "node/child.h"

namespace gpumuster::node {
namespace {

constexpr Duration kKubeletTimeout = 5s;

// Every field in use is text or a message.
void forEachField(std::string_view message, FunctionRef<void(std::uint32_t, std::string_view)> visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
      reader.skip();
      continue;
    }
    const std::uint32_t number = reader.tag();
    const protozero::data_view value = reader.get_view();
    visit(number, {value.data(), value.size()});
  }
}

std::string_view textField(std::string_view message, std::uint32_t wanted) {
  std::string_view found;
  forEachField(message,
               [&](std::uint32_t number, std::string_view value) { found = number == wanted ? value : found; });
  return found;
}

// Volcano's ids are placeholders, and so are those of the resources that count memory.
bool isGpuResource(std::string_view name) {
  const auto [domain, kind] = cut(name, "/");
  return isAmong(std::array{"nvidia.com", "amd.com", "gpu.intel.com"}, domain) && !contains(kind, "mem") &&
         !contains(kind, "core");
}

// One resource can be listed several times, once for each NUMA node.
void addContainer(std::string_view pod, std::string_view container, std::vector<KubeletAssignment>& assignments) {
  std::map<std::string_view, std::vector<std::string>> idsByResource;
  forEachField(container, [&](std::uint32_t number, std::string_view devices) {
    const std::string_view resource = number == 2 ? textField(devices, 1) : "";
    if (!isGpuResource(resource)) return;
    forEachField(devices, [&](std::uint32_t field, std::string_view id) {
      if (field == 2 && !trim(id).empty()) idsByResource[resource].push_back(reportText(id));
    });
  });
  for (auto& [resource, ids] : idsByResource) {
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    if (ids.size() > kMaxReportEntries || assignments.size() == kMaxReportEntries) continue;
    assignments.push_back({reportText(textField(pod, 2)), reportText(textField(pod, 1)),
                           reportText(textField(container, 1)), reportText(resource), std::move(ids)});
  }
}

}  // namespace

Result<KubeletSection> decodePodResources(std::string_view message) {
  KubeletSection section;
  try {
    forEachField(message, [&](std::uint32_t number, std::string_view pod) {
      if (number != 1) return;
      forEachField(pod, [&](std::uint32_t field, std::string_view container) {
        if (field == 3) addContainer(pod, container, section.assignments);
      });
    });
  } catch (const protozero::exception&) {
    return unavailable("the answer is not a list of pods' resources");
  }
  std::ranges::sort(section.assignments);
  return section;
}

KubeletProbe::KubeletProbe(HostRoot root, std::string_view directory)
    : root_(std::move(root)), directory_(trim(directory, "/")) {}

Reading<KubeletSection> KubeletProbe::read(const std::optional<PciSection>& pci, const std::stop_token& stop) {
  const auto isGpu = [](const PciDevice& device) { return device.role == PciRole::Gpu; };
  const auto socket = !pci || std::ranges::any_of(pci->devices, isGpu)
                          ? root_.resolve(directory_ + "/pod-resources/kubelet.sock")
                          : std::nullopt;
  if (!socket) return {};
  const auto failure = [](std::string_view reason) {
    return Reading<KubeletSection>{
        std::nullopt, reportText(fmt::format("{}; check that the kubelet runs, and that this runs as root", reason))};
  };
  const auto child = runner_.run({{"/proc/self/exe", std::string(kKubeletChildArgument), *socket}},
                                 Deadline::after(kKubeletTimeout, stop));
  if (!child) return failure(child.error().message);
  if (child->timedOut) return failure("the kubelet did not answer within " + formatDuration(kKubeletTimeout));
  auto report = decodeReport(child->output);
  if (report && report->kubelet) return {std::move(report->kubelet), ""};
  return failure(report && !report->problems.empty() ? report->problems.front().reason
                                                     : "the process that asks the kubelet gave no answer");
}

std::string KubeletProbe::allocationStamp() const {
  const auto checkpoint = root_.path(directory_ + "/device-plugins/kubelet_internal_checkpoint");
  struct stat status{};
  return stat(checkpoint.c_str(), &status) == 0
             ? fmt::format("{} {} {}", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec)
             : "";
}

}  // namespace gpumuster::node
