#pragma once

#include <deque>
#include <functional>

#include "kube/api.h"
#include "labels/labeller.h"
#include "support.h"

// What the tests of the modules that know a cluster share.
namespace gpumuster {

/// Answers calls from a queue, for the orders of events that a real server cannot be made to produce on demand.
class ScriptedApi final : public kube::Api {
 public:
  explicit ScriptedApi(ManualClock& clock) : clock_(clock) {}
  void willAnswer(Result<std::string> answer, Duration taking = 0ms) {
    answers_.emplace_back(std::move(answer), taking);
  }
  Result<std::string> call(const kube::Call& call, const std::stop_token& stop) override;
  Result<std::string> defaultNamespace() override { return std::string("home"); }

  std::vector<kube::Call> calls;
  /// Runs once, while the next call is under way.
  std::function<void()> meanwhile;
  /// If set, it answers once the queue is empty.
  std::function<Result<std::string>(const kube::Call&)> otherwise;

 private:
  ManualClock& clock_;
  std::deque<std::pair<Result<std::string>, Duration>> answers_;
};

/// What the API server makes of a patch.
Node patched(Node node, const NodePatch& patch);
/// The node once its plan has been carried out.
NodeState labelled(NodeState state, const labels::Settings& settings, const LabelInputs& inputs = {});
/// An object from its YAML.
Object objectFrom(ObjectKind kind, std::string_view yaml);

}  // namespace gpumuster
