#pragma once

#include <cstdint>
#include <string>

#include "nfd/feature_view.h"
#include "nfd/rule.h"

namespace gpumuster::nfd {

struct RuleResult {
  enum class Kind : std::uint8_t {
    Matched,
    Missed,
    Unknown,  // It would take a feature that could not be read to tell.
    Failed,   // The rule is wrong, or wrong for this node.
  };
  Kind kind = Kind::Missed;
  /// The terms that held, the first that did not, or the error.
  std::string reason;
  /// Static and from templates, keyed as written.
  Labels labels;
  Labels vars;
  /// Of a match: its templates may have missed something that could not be read. If they ran on a feature that was
  /// read in part, their values are in doubt too.
  bool mayGiveMore = false;
  bool sawPartOnly = false;

  /// Neither what the rule gives nor what it does not give is known.
  [[nodiscard]] bool isUndecided() const { return kind == Kind::Unknown || kind == Kind::Failed; }
};

/// Runs rules in order on one node's features, showing each the output of those before it as `rule.matched`.
class Engine {
 public:
  explicit Engine(FeatureView& features) : features_(features) {}

  RuleResult run(const Rule& rule);
  /// Some rules could not even be read, so that `rule.matched` may lack anything.
  void noteLostRules() { anyReferenceUnsure_ = true; }
  /// The attribute that "@SOURCE.FEATURE.ELEMENT" names. Fails with Unavailable if it may exist but is not known.
  Result<std::string> resolve(std::string_view reference);

 private:
  struct Attempt;

  const Feature* find(const std::string& name);
  bool isUnsure(const Term& term);
  bool restsOnUnknownAbsence(const Term& term, const Feature& feature);
  Result<Attempt> attempt(const Matcher& matcher);
  Result<RuleResult> evaluate(const Rule& rule);

  FeatureView& features_;
  /// rule.matched, once a rule has run.
  std::optional<Feature> matched_;
  /// The names that undecided rules might have put there.
  Names unsureReferences_;
  std::string unsureTemplates_;
  bool anyReferenceUnsure_ = false;
};

}  // namespace gpumuster::nfd
