#include "node/vgpu.h"

#include "base/text.h"
#include "node/host_root.h"

namespace gpumuster::node {
namespace {

std::size_t byteAt(std::string_view bytes, std::size_t offset) {
  return offset < bytes.size() ? static_cast<unsigned char>(bytes[offset]) : 0;
}

// Capabilities form a chain of (id, next, length, ...), which a broken device may close into a loop.
std::string_view vendorCapability(std::string_view config) {
  constexpr std::size_t kStatus = 0x06;
  constexpr std::size_t kFirstCapability = 0x34;
  if ((byteAt(config, kStatus) & 0x10) == 0) return {};
  std::size_t at = byteAt(config, kFirstCapability);
  for (std::size_t steps = 0; at != 0 && byteAt(config, at) != 0xff && steps < kPciConfigBytes; ++steps) {
    if (byteAt(config, at) == 0x09) return config.substr(at, byteAt(config, at + 2));
    at = byteAt(config, at + 1);
  }
  return {};
}

}  // namespace

std::optional<Vgpu> parseVgpu(std::string_view config) {
  if (config.size() < kPciConfigBytes) return std::nullopt;
  const std::string_view capability = vendorCapability(config);
  if (capability.size() < 5 || capability.substr(3, 2) != "VF") return Vgpu();

  // Records are (id, length with these two bytes, data). Record 0 names the host's driver.
  constexpr std::size_t kTextBytes = 10;
  std::size_t at = 5;
  while (byteAt(capability, at) != 0 && byteAt(capability, at + 1) != 0) at += byteAt(capability, at + 1);
  if (at + 2 + 2 * kTextBytes > capability.size() || byteAt(capability, at) != 0) return Vgpu{.present = true};
  return Vgpu{true, reportText(capability.substr(at + 2, kTextBytes)),
              reportText(capability.substr(at + 2 + kTextBytes, kTextBytes))};
}

}  // namespace gpumuster::node
