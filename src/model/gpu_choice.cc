#include "model/gpu_choice.h"

#include "base/text.h"

namespace gpumuster {

std::optional<GpuChoice> GpuChoice::parse(std::string_view key) {
  const auto words = split(key, "/");
  if (words.size() < 2 || words[0] != "vendor") return std::nullopt;
  GpuChoice choice{.vendor = std::string(words[1]), .model = "*"};
  for (std::size_t i = 2; i + 1 < words.size(); i += 2) {
    if (words[i] == "model") choice.model = words[i + 1];
    if (words[i] == "ram") choice.ram = words[i + 1];
    if (words[i] == "interface") choice.interface = words[i + 1];
  }
  return choice;
}

bool GpuChoice::accepts(const GpuChoice& card) const {
  return vendor == card.vendor && (isAnyModel() || model == card.model) && (ram.empty() || ram == card.ram) &&
         (interface.empty() || interface == card.interface);
}

std::string GpuChoice::text() const {
  std::string words = isAnyModel() ? "any " + vendor : vendor + ' ' + model;
  if (!ram.empty()) words += ' ' + ram;
  if (!interface.empty()) words += ' ' + interface;
  return words;
}

}  // namespace gpumuster
