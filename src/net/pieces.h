#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace gpumuster::net {

/// Text that lies in many places, and is sent from there without being copied together.
struct Pieces {
  std::vector<std::string_view> texts;
  /// What keeps them alive.
  std::vector<std::shared_ptr<const void>> owners;
};

}  // namespace gpumuster::net
