#pragma once

#include <array>
#include <string_view>

#include "model/fleet.h"

namespace gpumuster {

/// A resource by which the kubelet hands out GPUs.
struct GpuResource {
  std::string_view name;
  std::string_view vendor;
  bool leasedByAkash;
};

constexpr auto kGpuResources = std::to_array<GpuResource>({
    {"nvidia.com/gpu", "nvidia", true},
    {"nvidia.com/pgpu", "nvidia", true},
    {"amd.com/gpu", "amd", true},
    {"gpu.intel.com/i915", "intel", false},
    {"gpu.intel.com/xe", "intel", false},
});

struct Account {
  Quantity capacity;
  Quantity allocatable;
  /// What the pods hold. It exceeds `allocatable` when the kubelet withdraws a card that is in use.
  Quantity requested;
  /// Never negative. In a sum, one resource's overdraft does not eat into another's.
  Quantity available;

  Account& operator+=(const Account& other);
};

struct NodeAccounts {
  Account cpu;
  /// With the pods' memory-backed volumes.
  Account memory;
  Account ephemeralStorage;
  /// Summed over kGpuResources, and over those that Akash leases.
  Account gpu;
  Account akashGpu;
};

NodeAccounts accountsOf(const NodeState& state);

}  // namespace gpumuster
