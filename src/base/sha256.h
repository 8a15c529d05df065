#pragma once

#include <string>
#include <string_view>

namespace gpumuster {

/// In lower-case hex.
std::string sha256Hex(std::string_view bytes);

}  // namespace gpumuster
