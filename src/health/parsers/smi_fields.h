#pragma once

#include <string>
#include <string_view>

#include "model/readings.h"

namespace gpumuster::health {

/// Builds one card's sample from the fields of `nvidia-smi -q`, in their order.
class SmiCard {
 public:
  explicit SmiCard(std::string_view address);

  /// `section` is the field's top heading or element below the card's, `parent` the one just above it, and both are
  /// empty at the top. All three are in the form that fieldName() gives.
  void add(std::string_view section, std::string_view parent, std::string_view name, std::string_view value);
  CardSample take() && { return std::move(sample_); }

 private:
  void addClockReason(std::string_view name, std::string_view value);
  void addEcc(std::string_view parent, std::string_view name, std::string_view value);
  void addFabric(std::string_view name, std::string_view value);
  void addProcess(std::string_view name, std::string_view value);
  void addInstance(std::string_view parent, std::string_view name, std::string_view value);
  void note(Gauge gauge, std::string_view value, bool adds = false);

  CardSample sample_;
  /// Of the ECC counters that are being read.
  bool isLifetime_ = false;
};

/// In lower case, with underscores between its words.
std::string fieldName(std::string_view label);

/// NVML's code for a message of nvidia-smi's about a card.
int errorCodeOf(std::string_view message);

}  // namespace gpumuster::health
