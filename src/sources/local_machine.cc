#include "sources/local_machine.h"

#include <algorithm>
#include <filesystem>

#include "gpus/accounts.h"
#include "gpus/cards.h"

namespace gpumuster::sources {

std::vector<Object> localObjects(const node::HostRoot& root, const node::Scan& scan) {
  const NodeReport& report = scan.report;
  Node node{.name = node::machineName(root), .ready = true};
  if (report.cpu) node.capacity.set(kCpu, Quantity::of(report.cpu->threads()));
  if (report.memory) node.capacity.set(kMemory, Quantity::of(report.memory->totalBytes));
  std::error_code error;
  if (const auto disk = std::filesystem::space(root.path(""), error); !error) {
    node.capacity.set(kEphemeralStorage, Quantity::of(static_cast<std::int64_t>(disk.capacity)));
  }
  for (const auto& card : reportedCards(report, Catalog::builtIn())) {
    const auto* resource = std::ranges::find(kGpuResources, card.model.vendor, &GpuResource::vendor);
    if (resource != kGpuResources.end())
      node.capacity.set(resource->name, node.capacity[resource->name] + Quantity::of(1));
  }
  node.allocatable = node.capacity;

  StoredReport stored{.name = node.name, .report = std::make_shared<const NodeReport>(report), .samples = scan.samples};
  return {std::make_shared<const Node>(std::move(node)), std::make_shared<const StoredReport>(std::move(stored))};
}

}  // namespace gpumuster::sources
