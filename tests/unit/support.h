#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "kube/api.h"
#include "labels/labeller.h"
#include "model/fleet.h"
#include "temp_tree.h"

namespace gpumuster {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

inline void PrintTo(const Quantity& quantity, std::ostream* out) { *out << quantity.text(); }

/// The value of a result that must have succeeded.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(result).take();
}

template <class T>
std::string errorOf(const Result<T>& result) {
  return result ? "(it succeeded)" : result.error().message;
}

template <class T>
Shared<T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

/// Checks a property on the same generated cases in every run.
template <class Property>
void forAll(const Property& property) {
  rc::detail::TestParams params;
  params.seed = 20260101;
  params.maxSuccess = 200;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

class ManualClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return Instant(1h + elapsed_); }
  [[nodiscard]] WallTime wallTime() const override { return WallTime(1'800'000'000s + elapsed_ + skew); }
  void advance(Duration by) { elapsed_ += by; }

  /// Of the wall clock alone.
  Duration skew{0};

 private:
  Duration elapsed_{0};
};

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

Quantity quantity(std::string_view text);
Resources resources(std::initializer_list<std::pair<const char*, const char*>> amounts);
/// A report with one card for each "vendor:device".
NodeReport reportWith(const std::vector<std::string>& cards);
/// A ready node called n1.
NodeState nodeWith(std::optional<NodeReport> report, const Labels& labels = {});
/// What the API server makes of a patch.
Node patched(Node node, const NodePatch& patch);
/// The node once its plan has been carried out.
NodeState labelled(NodeState state, const labels::Settings& settings, const LabelInputs& inputs = {});
/// An object from its YAML.
Object objectFrom(ObjectKind kind, std::string_view yaml);

}  // namespace gpumuster
