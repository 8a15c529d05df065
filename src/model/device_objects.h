#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/labels.h"
#include "model/resources.h"

// The objects of Dynamic Resource Allocation (DRA).
namespace gpumuster {

/// GPU drivers are called gpu.VENDOR.TLD. The devices of other drivers are not kept.
constexpr std::string_view kGpuDriverPrefix = "gpu.";

/// Amounts by the name of their counter set.
using Counters = std::map<std::string, Resources>;

struct SliceDevice {
  std::string name;
  /// Those that identify it. Names are without their domain, here and in `capacity`.
  Labels attributes;
  Resources capacity;
  Counters consumes;
  /// Several claims may each take a part of its capacity.
  bool divisible = false;
  /// A taint keeps new claims off it.
  bool tainted = false;
};

struct ResourceSlice {
  std::string name;
  std::string nodeName;
  /// "driver/pool".
  std::string pool;
  std::int64_t generation = 0;
  std::vector<SliceDevice> devices;
  Counters counters;
};

/// One device that a claim holds.
struct Grant {
  std::string request;
  /// "driver/pool".
  std::string pool;
  std::string device;
  /// Of a divisible device.
  Resources consumed;
};

struct ClaimRequest {
  std::string deviceClass;
  /// Zero for all that a node has.
  std::int64_t count = 1;
};

struct ResourceClaim {
  std::string namespaceName;
  std::string name;
  /// Of alternatives, the first.
  std::vector<ClaimRequest> requests;
  bool allocated = false;
  /// Of GPU drivers, and without administrative access, which holds nothing.
  std::vector<Grant> grants;
  /// Empty unless the allocation names one node.
  std::string nodeName;
  /// The names of pods.
  std::vector<std::string> reservedFor;
};

}  // namespace gpumuster
