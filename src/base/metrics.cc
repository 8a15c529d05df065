#include "base/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace gpumuster {

SampleLabels& SampleLabels::add(Pairs pairs) {
  const auto isPlain = [](char c) { return c >= ' ' && c < 127 && c != '"' && c != '\\'; };
  std::size_t size = text_.size();
  for (const auto& [name, value] : pairs) size += name.size() + value.size() + 4;
  text_.reserve(size);
  for (const auto& [name, value] : pairs) {
    text_.append(text_.empty() ? "" : ",").append(name).append("=\"");
    if (std::ranges::all_of(value, isPlain)) {
      text_ += value;
    } else {
      for (const char c : printable(value)) text_.append(c == '"' || c == '\\' ? "\\" : "") += c;
    }
    text_ += '"';
  }
  return *this;
}

MetricsText& MetricsText::family(std::string_view name, std::string_view help) {
  name_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, name.ends_with("_total") ? "counter" : "gauge");
  return *this;
}

void MetricsText::line(const SampleLabels& labels, std::string_view value) {
  text_ += name_;
  if (!labels.text().empty()) ((text_ += '{') += labels.text()) += '}';
  ((text_ += ' ') += value) += '\n';
}

void MetricsText::sample(std::int64_t value, const SampleLabels& labels) {
  std::array<char, 32> digits;
  line(labels, {digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr});
}

void MetricsText::fraction(double value, const SampleLabels& labels) {
  const double rounded = std::round(value * 1e6) / 1e6;
  if (rounded == std::floor(rounded) && std::abs(rounded) < 1e15)
    return sample(static_cast<std::int64_t>(rounded), labels);
  std::array<char, 32> digits;
  line(labels, {digits.begin(), std::to_chars(digits.begin(), digits.end(), rounded).ptr});
}

}  // namespace gpumuster
