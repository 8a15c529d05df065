#include "ledger/request.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::ledger {

bool CardFilter::accepts(const std::string& id, const std::string& type, const std::string& cardMode) const {
  if ((!ids.empty() && !ids.contains(id)) || notIds.contains(id) || (!mode.empty() && mode != cardMode)) return false;
  const auto isPartOfType = [lower = lowerCase(type)](const std::string& part) { return contains(lower, part); };
  return types.empty() ? std::ranges::none_of(notTypes, isPartOfType) : std::ranges::any_of(types, isPartOfType);
}

std::int64_t GpuRequest::bytesOn(std::int64_t cardBytes, std::int64_t cardUnitBytes) const {
  const std::int64_t units =
      memoryUnits > 0 ? memoryUnits : cardBytes / cardUnitBytes * millionths / kWholeInMillionths;
  return std::min(units, 2 * kMaxCardBytes / cardUnitBytes) * cardUnitBytes;
}

std::string GpuRequest::text() const {
  if (!isOfPart()) return fmt::format("{} x {}", cards, resource);
  const std::string memory = memoryUnits > 0 ? formatBytes(bytesOn(0, unitBytes))
                             : millionths == kWholeInMillionths
                                 ? "all memory"
                                 : fmt::format("{:g}% memory", static_cast<double>(millionths) / 10'000);
  return fmt::format("{} x {}{}", cards, memory, cores > 0 ? fmt::format(" and {}% compute", cores) : "");
}

std::int64_t amountOf(const PodContainer& container, std::string_view resource, std::int64_t most) {
  return std::min(container.resources[resource].whole(), most);
}

}  // namespace gpumuster::ledger
