#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace gpumuster {

constexpr const char* kMetricsContentType = "text/plain; version=0.0.4; charset=utf-8";

/// A sample's labels as text, so that several families can use them for the cost of one.
class SampleLabels {
 public:
  using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  SampleLabels(Pairs pairs = {}) { add(pairs); }
  /// Values may hold anything.
  SampleLabels& add(Pairs pairs);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Builds Prometheus's text format.
class MetricsText {
 public:
  /// Begins a family. A name that ends in _total is a counter, and any other a gauge.
  MetricsText& family(std::string_view name, std::string_view help);
  void sample(std::int64_t value, const SampleLabels& labels = {});
  /// To six decimals.
  void fraction(double value, const SampleLabels& labels = {});
  std::string take() { return std::move(text_); }

 private:
  void line(const SampleLabels& labels, std::string_view value);

  std::string name_;
  std::string text_;
};

}  // namespace gpumuster
