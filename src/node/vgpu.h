#pragma once

#include <optional>
#include <string_view>

#include "model/report.h"

namespace gpumuster::node {

/// The part of a PCI configuration space that holds the capabilities. Unprivileged readers get a quarter of it.
constexpr std::size_t kPciConfigBytes = 256;

/// What an NVIDIA device's configuration space says about being a vGPU; null if there is too little of it.
std::optional<Vgpu> parseVgpu(std::string_view config);

}  // namespace gpumuster::node
