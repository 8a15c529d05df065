#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/yaml.h"
#include "model/objects.h"

// The parts of a pod's spec that choose among nodes, with the scheduler's meaning.
namespace gpumuster {

struct NodeRequirement {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;
  /// It is about the node's name, and not a label.
  bool isField = false;

  [[nodiscard]] bool isMetBy(const Node& node) const;
  /// "zone In [a, b]".
  [[nodiscard]] std::string text() const;
  bool operator==(const NodeRequirement&) const = default;
};

/// A pod's `nodeSelector` and required node affinity.
struct NodeSelector {
  /// All must be met.
  std::vector<NodeRequirement> labels;
  /// If there are any, all of one must be met. An empty term is met by no node.
  std::vector<std::vector<NodeRequirement>> terms;

  static Result<NodeSelector> ofPodSpec(const yaml::Node& spec);
  [[nodiscard]] bool isEmpty() const { return labels.empty() && terms.empty(); }
  [[nodiscard]] bool matches(const Node& node) const;
  bool operator==(const NodeSelector&) const = default;
};

Result<std::vector<Toleration>> tolerationsOfPodSpec(const yaml::Node& spec);

/// All of a pod's spec that bears on where it goes, but for its requests.
struct PodPlacement {
  NodeSelector selector;
  /// Sorted.
  std::vector<Toleration> tolerations;
  /// Of those two: it is equal where they are.
  std::string digest;
  /// What the scheduler or admission would weigh besides: the field, and what it is in words.
  std::vector<std::pair<std::string, std::string>> unmodelled;
  std::string scheduler;
  std::vector<std::string> gates;

  static Result<PodPlacement> ofPodSpec(const yaml::Node& spec);
  /// As isTolerated(), without reading every toleration.
  [[nodiscard]] bool tolerates(const Taint& taint) const;
  bool operator==(const PodPlacement&) const = default;
};

constexpr const char* kDefaultScheduler = "default-scheduler";
constexpr std::string_view kRequiredAffinity = "requiredDuringSchedulingIgnoredDuringExecution";

}  // namespace gpumuster
