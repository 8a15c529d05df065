#include "model/report.h"

#include <algorithm>
#include <array>

namespace gpumuster {
namespace {

template <class T>
const T* findBy(const std::vector<T>& all, auto T::* member, std::string_view wanted) {
  const auto found = std::ranges::find(all, wanted, member);
  return found == all.end() || wanted.empty() ? nullptr : &*found;
}

}  // namespace

bool isPciId(std::string_view text) {
  return text.size() == 4 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::int64_t CpuSection::threads() const {
  std::int64_t total = 0;
  for (const auto& socket : sockets) total += socket.threads;
  return total;
}

std::string_view roleName(PciRole role) {
  constexpr std::array kNames{"gpu", "virtual-function", "nvswitch", "console", "integrated", "unidentified", "other"};
  return kNames.at(static_cast<std::size_t>(role));
}

const PciDevice* PciSection::find(std::string_view address) const {
  return findBy(devices, &PciDevice::address, address);
}

const NvmlDevice* NvmlSection::find(std::string_view pciAddress) const {
  return findBy(devices, &NvmlDevice::pciAddress, pciAddress);
}

const SectionProblem* NodeReport::problemWith(std::string_view section) const {
  return findBy(problems, &SectionProblem::section, section);
}

void FeatureSection::normalize() {
  std::ranges::sort(items, {}, &StoredFeature::name);
  std::ranges::sort(unread);
  unread.erase(std::unique(unread.begin(), unread.end()), unread.end());
}

const StoredFeature* FeatureSection::find(std::string_view name) const {
  return findBy(items, &StoredFeature::name, name);
}

}  // namespace gpumuster
