#pragma once

#include <cstddef>
#include <string>

#include "base/error.h"

namespace gpumuster {

/// The most memory that this process can have.
struct MemoryLimit {
  std::size_t bytes;
  /// What sets it, such as "ulimit -v".
  const char* origin;

  static MemoryLimit now();
  /// "the limit of 2GiB of memory (ulimit -v)".
  [[nodiscard]] std::string text() const;
};

/// For an input that was refused an allocation.
Error tooLargeForMemory();

/// Fails if that much cannot be held. Ask first, since past a container's limit a process is killed without a word.
Result<> checkMemory(std::size_t bytes);

}  // namespace gpumuster
