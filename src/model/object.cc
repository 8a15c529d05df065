#include "model/object.h"

#include <fmt/format.h>

namespace gpumuster {

std::string objectKey(std::string_view namespaceName, std::string_view name) {
  return namespaceName.empty() ? std::string(name) : fmt::format("{}/{}", namespaceName, name);
}

}  // namespace gpumuster
