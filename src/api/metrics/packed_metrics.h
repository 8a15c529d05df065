#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/symbol.h"

namespace gpumuster::api {

/// What a MetricsText gave, in a third of the memory: each distinct set of labels, and each value, is held once.
class PackedMetrics {
 public:
  explicit PackedMetrics(std::string_view text);

  [[nodiscard]] std::size_t families() const { return families_.size(); }
  [[nodiscard]] std::size_t headerBytes() const { return headerBytes_; }
  [[nodiscard]] std::size_t sampleBytes() const { return sampleBytes_; }
  [[nodiscard]] std::size_t heldBytes() const { return texts_.size() + samples_.size() * sizeof(Sample); }

  /// Its HELP and TYPE lines.
  [[nodiscard]] std::string_view header(std::size_t family) const { return families_[family].header; }
  void appendSamples(std::size_t family, std::string& out) const;

 private:
  /// Each is the number of a text.
  struct Sample {
    std::uint32_t labels;
    std::uint32_t value;
  };

  struct Family {
    Symbol header;
    std::uint32_t firstSample;
  };

  [[nodiscard]] std::string_view textAt(std::uint32_t number) const;

  std::string texts_;
  /// Where each text begins, and where the last one ends.
  std::vector<std::uint32_t> bounds_{0};
  std::vector<Sample> samples_;
  std::vector<Family> families_;
  std::size_t headerBytes_ = 0;
  std::size_t sampleBytes_ = 0;
};

}  // namespace gpumuster::api
