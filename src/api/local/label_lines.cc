#include "api/local/label_lines.h"

#include <fmt/format.h>

namespace gpumuster::api {

std::string renderLabelLines(const labels::Wanted& wanted) {
  Names lines;
  for (const auto& [key, item] : wanted[labels::Field::Label]) lines.insert(fmt::format("{}={}", key, item.value));
  std::string text;
  for (const auto& line : lines) text += line + '\n';
  return text;
}

}  // namespace gpumuster::api
