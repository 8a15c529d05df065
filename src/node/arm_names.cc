#include "node/arm_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

namespace gpumuster::node {
namespace {

struct Name {
  std::string_view id;
  std::string_view name;
};

constexpr auto kVendors = std::to_array<Name>({
    {"0x41", "ARM"},
    {"0x42", "Broadcom"},
    {"0x43", "Cavium"},
    {"0x46", "Fujitsu"},
    {"0x48", "HiSilicon"},
    {"0x4e", "NVIDIA"},
    {"0x50", "APM"},
    {"0x51", "Qualcomm"},
    {"0x61", "Apple"},
    {"0x6d", "Microsoft"},
    {"0x70", "Phytium"},
    {"0xc0", "Ampere"},
});

constexpr auto kParts = std::to_array<Name>({
    {"0x41 0xd03", "Cortex-A53"},  {"0x41 0xd05", "Cortex-A55"},  {"0x41 0xd07", "Cortex-A57"},
    {"0x41 0xd08", "Cortex-A72"},  {"0x41 0xd0b", "Cortex-A76"},  {"0x41 0xd0c", "Neoverse-N1"},
    {"0x41 0xd40", "Neoverse-V1"}, {"0x41 0xd41", "Cortex-A78"},  {"0x41 0xd42", "Cortex-A78AE"},
    {"0x41 0xd49", "Neoverse-N2"}, {"0x41 0xd4f", "Neoverse-V2"}, {"0x41 0xd83", "Neoverse-V3AE"},
    {"0x41 0xd84", "Neoverse-V3"}, {"0x41 0xd85", "Cortex-X925"}, {"0x41 0xd87", "Cortex-A725"},
    {"0x41 0xd8e", "Neoverse-N3"}, {"0x43 0x0af", "ThunderX2"},   {"0x46 0x001", "A64FX"},
    {"0x48 0xd01", "Kunpeng-920"}, {"0x4e 0x004", "Carmel"},      {"0x6d 0xd49", "Azure-Cobalt-100"},
    {"0xc0 0xac3", "Ampere-1"},    {"0xc0 0xac4", "Ampere-1a"},
});

std::string nameOr(std::span<const Name> names, std::string_view id, std::string fallback) {
  const auto found = std::ranges::find(names, id, &Name::id);
  return found != names.end() ? std::string(found->name) : std::move(fallback);
}

}  // namespace

std::string armVendor(std::string_view implementer) {
  return nameOr(kVendors, implementer, fmt::format("implementer {}", implementer));
}

std::string armModel(std::string_view implementer, std::string_view part) {
  return nameOr(kParts, fmt::format("{} {}", implementer, part), fmt::format("part {}", part));
}

}  // namespace gpumuster::node
