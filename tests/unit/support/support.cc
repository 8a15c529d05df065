#include "support.h"

#include "base/text.h"

namespace gpumuster {

Quantity quantity(std::string_view text) { return must(Quantity::parse(text)); }

Resources resources(std::initializer_list<std::pair<const char*, const char*>> amounts) {
  Resources all;
  for (const auto& [name, amount] : amounts) all.set(name, quantity(amount));
  return all;
}

NodeReport reportWith(const std::vector<std::string>& cards) {
  PciSection pci;
  for (const auto& card : cards) {
    const auto [vendor, device] = cut(card, ":");
    pci.devices.push_back({fmt::format("0000:{:02x}:00.0", pci.devices.size()), PciRole::Gpu, std::string(vendor),
                           std::string(device), "030200"});
  }
  return {.pci = pci};
}

NodeState nodeWith(std::optional<NodeReport> report, const Labels& labels) {
  NodeState state{share(Node{.name = "n1", .resourceVersion = "1", .labels = labels, .ready = true})};
  if (report) state.stored = share(StoredReport{.name = "n1", .report = share(std::move(*report))});
  return state;
}

}  // namespace gpumuster
