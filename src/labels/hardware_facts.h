#pragma once

#include <optional>
#include <string>

#include "labels/nfd_inputs.h"

// What a node's report says of a label, whatever the configuration chooses to write.
namespace gpumuster::labels {

enum class Truth : std::uint8_t { False, Unknown, True };

struct Fact {
  /// Whether the label should be on the node at all.
  Truth truth = Truth::Unknown;
  /// If so, with which value.
  std::string value;
};

/// Null unless the key is of a form that one of NFD's built-in sources gives.
std::optional<Fact> builtInFact(const std::string& key, NodeFeatures& features);

/// Whether the key is of a form that GPU Feature Discovery gives.
bool isGfdKey(std::string_view key);
/// Whether GPU Feature Discovery could give that label on this node, under any settings for MIG and sharing.
Truth couldGfdGive(const std::string& key, const std::string& value, const NodeReport* report);

Truth hasNvidiaCard(const NodeReport* report);

}  // namespace gpumuster::labels
