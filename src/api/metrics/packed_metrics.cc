#include "api/metrics/packed_metrics.h"

#include <unordered_map>

#include "base/text.h"

namespace gpumuster::api {
namespace {

std::string_view familyNameIn(std::string_view header) { return cut(cut(header, "# HELP ").second, " ").first; }

}  // namespace

PackedMetrics::PackedMetrics(std::string_view text) {
  std::unordered_map<std::string_view, std::uint32_t> numbers(text.size() / 256);
  const auto numberOf = [&](std::string_view part) {
    const auto [entry, isNew] = numbers.try_emplace(part, bounds_.size() - 1);
    if (isNew) bounds_.push_back(static_cast<std::uint32_t>((texts_ += part).size()));
    return entry->second;
  };
  std::size_t nameBytes = 0;
  while (!text.empty()) {
    const bool isHeader = text.starts_with('#');
    const std::string_view part = text.substr(0, text.find('\n', isHeader ? text.find('\n') + 1 : 0) + 1);
    text.remove_prefix(part.size());
    (isHeader ? headerBytes_ : sampleBytes_) += part.size();
    if (isHeader) {
      families_.push_back({part, static_cast<std::uint32_t>(samples_.size())});
      nameBytes = familyNameIn(part).size();
    } else {
      const std::size_t value = part.rfind(' ');
      samples_.push_back({numberOf(part.substr(nameBytes, value - nameBytes)), numberOf(part.substr(value))});
    }
  }
  texts_.shrink_to_fit();
  bounds_.shrink_to_fit();
  samples_.shrink_to_fit();
  families_.shrink_to_fit();
}

std::string_view PackedMetrics::textAt(std::uint32_t number) const {
  return {texts_.data() + bounds_[number], bounds_[number + 1] - bounds_[number]};
}

void PackedMetrics::appendSamples(std::size_t family, std::string& out) const {
  const std::size_t end = family + 1 < families_.size() ? families_[family + 1].firstSample : samples_.size();
  if (end == families_[family].firstSample) return;
  const std::string_view name = familyNameIn(header(family));
  for (std::size_t index = families_[family].firstSample; index < end; ++index)
    ((out += name) += textAt(samples_[index].labels)) += textAt(samples_[index].value);
}

}  // namespace gpumuster::api
