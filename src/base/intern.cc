#include "base/intern.h"

namespace gpumuster {

SharedText intern(std::string text) {
  text.shrink_to_fit();
  const std::size_t hash = hashOf(text);
  return intern(std::move(text), hash);
}

}  // namespace gpumuster
