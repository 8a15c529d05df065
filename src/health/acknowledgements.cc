#include "health/acknowledgements.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::health {
namespace {

constexpr std::size_t kMaxAcknowledgements = 64;
constexpr std::string_view kWholeNode = "node";

}  // namespace

Acknowledgements acknowledgementsOf(const Node& node) {
  Acknowledgements all;
  for (const auto entry : split(labelValue(node.annotations, kAcknowledgedAnnotation), ",")) {
    const auto [name, time] = cut(entry, "=");
    const auto at = parseTimestamp(time);
    if (!at || name.empty() || all.size() == kMaxAcknowledgements) continue;
    const std::string address = canonicalPciAddress(name);
    all.push_back({{std::string(address.empty() && name != kWholeNode ? name : ""), address}, *at});
  }
  return all;
}

std::string withAcknowledgements(const Node& node, const Acknowledgements& more) {
  Acknowledgements all = acknowledgementsOf(node);
  all.insert(all.begin(), more.begin(), more.end());
  std::vector<std::string> names;
  std::vector<std::string> entries;
  for (const auto& [card, at] : all) {
    const std::string name(card.empty() ? kWholeNode : card.pciAddress.empty() ? card.uuid : card.pciAddress);
    if (isAmong(names, name) || names.size() == kMaxAcknowledgements) continue;
    names.push_back(name);
    entries.push_back(name + '=' + formatTimestamp(at));
  }
  return join(entries, ",");
}

std::optional<WallTime> acknowledgedAt(const Acknowledgements& all, const CardId& card) {
  std::optional<WallTime> latest;
  for (const Acknowledgement& one : all) {
    if (card.empty() ? one.card.empty() : one.card.matches(card)) latest = std::max(latest, std::optional(one.at));
  }
  return latest;
}

}  // namespace gpumuster::health
