#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "model/features.h"

namespace gpumuster::node {

/// An x86 processor's answers.
struct Cpuid {
  /// EAX, EBX, ECX and EDX.
  using Registers = std::array<std::uint32_t, 4>;

  std::function<Registers(std::uint32_t leaf, std::uint32_t subleaf)> query;
  /// XCR0: the register sets that the operating system saves.
  std::uint64_t savedState = 0;

  /// Null unless this program runs on x86-64.
  static std::optional<Cpuid> ofThisProcessor();
};

/// What a processor says about itself.
struct CpuIdentity {
  /// Of cpu.cpuid.
  Names flags;
  Labels attributes;
  Labels model;
  Labels rdt;
  std::uint64_t sgxEnclaveBytes = 0;
  /// Zero if not known.
  std::int64_t baseMegahertz = 0;
};

CpuIdentity identifyX86(const Cpuid& cpuid);

}  // namespace gpumuster::node
