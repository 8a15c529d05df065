// AMD's node labeller and device plugin. Both count partitions wherever a card is divided, but for the label that
// counts device ids, which does so only in some versions.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "gpus/capacity.h"
#include "gpus/labellers/labeller.h"
#include "gpus/naming.h"
#include "gpus/resources.h"

namespace gpumuster {
namespace amd {
namespace {

// The device ids with their counts. Where one id is named for all, the counts of others are left from an earlier time.
std::map<std::string, std::optional<std::int64_t>> countedIds(const Node& node, const std::string& only) {
  std::map<std::string, std::optional<std::int64_t>> ids;
  if (!only.empty()) ids[only];
  for (const std::string_view prefix : {"amd.com/gpu.device-id.", "beta.amd.com/gpu.device-id."}) {
    for (auto at = node.labels.lower_bound(prefix); at != node.labels.end() && at->first.starts_with(prefix); ++at) {
      const std::string id = at->first.substr(prefix.size());
      if (isPciId(id) && (only.empty() || id == only)) ids[id] = positiveLabel(node, at->first);
    }
  }
  return ids;
}

std::string_view labelled(const Node& node, std::string_view name) {
  // The code, the documents and the older labeller each have a form of their own.
  for (const char* prefix : {"amd.com/gpu.", "amd.com/", "beta.amd.com/gpu."}) {
    if (const auto value = labelValue(node.labels, fmt::format("{}{}", prefix, name)); !value.empty()) return value;
  }
  return "";
}

// How many of the plain resource make a card. Null if the model can be divided, and nothing says whether it is.
std::optional<std::int64_t> plainUnitsPerCard(const Node& node, const std::string& model) {
  if (const auto mode = cut(labelled(node, "compute-memory-partition"), "_").first; !mode.empty())
    return amdPartitionsPerCard(mode, model);
  if (model.empty()) return std::nullopt;
  if (!model.starts_with("mi3")) return 1;
  const std::int64_t units = model.starts_with("mi300a")  ? 228
                             : model.starts_with("mi308") ? 80
                             : model.starts_with("mi35")  ? 256
                                                          : 304;
  const std::int64_t each = parseInteger(labelled(node, "cu-count")).value_or(0);
  return each > 0 && units % each == 0 ? std::optional(units / each) : std::nullopt;
}

// The labels' count stands unless it is the count of the partitions.
void countCards(const Node& node, const std::string& model, CardClaim& claim) {
  constexpr std::int64_t kMostOnABoard = 8;
  std::int64_t units = 0;
  std::int64_t cards = 0;
  bool isSure = true;
  for (const auto& [resource, amount] : node.capacity) {
    if (amount.isZero() || vendorOfResource(resource) != "amd" || isLeftOver(node, resource)) continue;
    const std::string_view mode = amdModeOf(resource);
    const auto perCard = mode.empty() ? plainUnitsPerCard(node, model) : amdPartitionsPerCard(mode, model);
    const std::int64_t count = std::min<std::int64_t>(amount.whole(), INT32_MAX);
    units += count;
    cards += (count + perCard.value_or(1) - 1) / perCard.value_or(1);
    isSure = isSure && perCard && (mode != "cpx" || !model.empty());
  }
  if (units == 0 || (claim.count && claim.count != units)) return;
  if (claim.count == cards && (isSure || cards <= kMostOnABoard)) return;
  claim.count = cards;
  claim.tally = isSure ? Tally::Derived : Tally::Uncertain;
}

std::vector<CardClaim> read(const Node& node, const Catalog& catalog) {
  const auto ids = countedIds(node, lowerCase(labelled(node, "device-id")));
  std::vector<CardClaim> claims;
  for (const auto& [id, count] : ids)
    claims.push_back({.vendor = "amd", .count = count, .deviceId = id, .label = "amd.com/gpu.device-id=" + id});
  if (claims.size() > 1) return claims;

  CardClaim claim = claims.empty() ? CardClaim{"amd"} : claims.front();
  claim.product = labelled(node, "product-name");
  if (claim.label.empty() && !claim.product.empty()) claim.label = "amd.com/gpu.product-name=" + claim.product;
  std::ranges::replace(claim.product, '_', ' ');
  claim.driverVersion = labelled(node, "driver-version");
  const CatalogEntry* entry = catalog.find(std::string(kAmdVendorId), claim.deviceId);
  const std::string model = entry != nullptr ? entry->name.str() : modelName(claim.product);
  // On a card that is divided, it is a partition's.
  constexpr std::int64_t kMaxGibibytes = 4096;
  const auto gibibytes = parseInteger(trim(labelled(node, "vram"), "G")).value_or(0);
  if (gibibytes > 0 && gibibytes <= kMaxGibibytes && plainUnitsPerCard(node, model) == 1)
    claim.memoryBytes = gibibytes << 30;
  countCards(node, model, claim);
  const bool isDivided = std::ranges::any_of(
      node.capacity, [](const auto& one) { return !one.second.isZero() && !amdModeOf(one.first).empty(); });
  if (claim.label.empty() && !isDivided && claim.tally != Tally::Derived) return {};
  return {claim};
}

}  // namespace
}  // namespace amd

Labeller amdLabeller() { return {"amd-labels", amd::read}; }

}  // namespace gpumuster
