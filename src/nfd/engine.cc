#include "nfd/engine.h"

#include <algorithm>

#include "base/text.h"
#include "nfd/matching.h"

namespace gpumuster::nfd {

using templates::Value;

struct Engine::Attempt {
  RuleResult::Kind kind = RuleResult::Kind::Matched;
  std::string reason;
  std::map<std::string, std::vector<Labels>> selected;
  bool sawPartOnly = false;
};

namespace {

constexpr std::string_view kBackReferences = "rule.matched";

// .SOURCE.FEATURE is the list of selected elements.
Value templateData(const std::map<std::string, std::vector<Labels>>& selected) {
  Value::Map sources;
  for (const auto& [feature, elements] : selected) {
    Value::List list;
    for (const Labels& element : elements) list.emplace_back(Value::Map(element.begin(), element.end()));
    const auto [source, name] = cut(feature, ".");
    sources.try_emplace(std::string(source), Value::Map()).first->second.map().emplace(name, std::move(list));
  }
  return sources;
}

Result<> expand(const std::optional<RuleTemplate>& given, const std::map<std::string, std::vector<Labels>>& selected,
                Labels& output) {
  if (!given) return {};
  const auto fail = [&](std::string_view message) {
    return yaml::Node{.line = given->line}.error(fmt::format("{}: {}", given->field, message));
  };
  const auto text = given->compiled.render(templateData(selected));
  if (!text) return fail(text.error().message);
  for (const auto line : split(*text, "\n")) {
    if (!contains(line, "=")) return fail(fmt::format("it printed '{}', which is not KEY=VALUE", printable(line, 80)));
    output[std::string(cut(line, "=").first)] = cut(line, "=").second;
  }
  return {};
}

}  // namespace

const Feature* Engine::find(const std::string& name) {
  return name == kBackReferences && matched_ ? &*matched_ : features_.find(name);
}

bool Engine::isUnsure(const Term& term) {
  if (term.feature != kBackReferences) return features_.isUnread(term.feature);
  if (anyReferenceUnsure_ || ((term.name || !matched_) && !unsureReferences_.empty())) return true;
  return term.expressions && std::ranges::any_of(*term.expressions, [&](const auto& entry) {
           return unsureReferences_.contains(entry.first);
         });
}

// An undecided template holds up only the names that it spells out, or one bad rule would block every later one.
bool Engine::restsOnUnknownAbsence(const Term& term, const Feature& feature) {
  if (!term.expressions || (!feature.flags && !feature.attributes)) return false;
  return std::ranges::any_of(*term.expressions, [&](const auto& entry) {
    const auto& [name, expression] = entry;
    if (!expression.requiresAbsence()) return false;
    if (term.feature != kBackReferences) return features_.isUnread(term.feature);
    return unsureReferences_.contains(name) || contains(unsureTemplates_, name);
  });
}

// A term that is known not to hold decides, even after one that is unknown.
Result<Engine::Attempt> Engine::attempt(const Matcher& matcher) {
  Attempt result;
  std::vector<std::string> held;
  for (const Term& term : matcher) {
    const Feature* feature = find(term.feature);
    TermMatch match{.finding = "the node has no such feature"};
    if (feature != nullptr) match = TRY(matchTerm(term, *feature));
    const auto at = [&](std::string_view finding) {
      return yaml::Node{.line = term.line}.error(fmt::format("{}: {}", describe(term), finding)).message;
    };
    if (match.holds && !restsOnUnknownAbsence(term, *feature)) {
      result.sawPartOnly = result.sawPartOnly || features_.isUnread(term.feature);
      held.push_back(describe(term));
      std::ranges::move(match.selected, std::back_inserter(result.selected[term.feature]));
    } else if (!match.holds && !isUnsure(term)) {
      return Attempt{RuleResult::Kind::Missed, at(match.finding)};
    } else if (result.kind == RuleResult::Kind::Matched) {
      result = {RuleResult::Kind::Unknown,
                at(term.feature == kBackReferences ? "it depends on a rule that is undecided"
                                                   : "the feature is not known for this node")};
    }
  }
  if (result.kind == RuleResult::Kind::Matched) result.reason = join(held, " and ");
  return result;
}

Result<RuleResult> Engine::evaluate(const Rule& rule) {
  if (rule.fault) return *rule.fault;
  RuleResult verdict{rule.matchAny.empty() ? RuleResult::Kind::Matched : RuleResult::Kind::Missed};
  const bool templated = rule.labelsTemplate || rule.varsTemplate;
  const auto runTemplates = [&](const Attempt& matched) -> Result<> {
    if (templated && matched.sawPartOnly) verdict.mayGiveMore = verdict.sawPartOnly = true;
    TRY(expand(rule.labelsTemplate, matched.selected, verdict.labels));
    return expand(rule.varsTemplate, matched.selected, verdict.vars);
  };
  for (const Matcher& alternative : rule.matchAny) {
    const Attempt outcome = TRY(attempt(alternative));
    if (verdict.kind != RuleResult::Kind::Matched &&
        (outcome.kind != RuleResult::Kind::Missed || verdict.reason.empty())) {
      verdict.kind = outcome.kind;
      verdict.reason = outcome.reason;
    }
    if (templated && outcome.kind == RuleResult::Kind::Unknown) verdict.mayGiveMore = true;
    if (outcome.kind != RuleResult::Kind::Matched) continue;
    if (!templated) break;
    TRY(runTemplates(outcome));
  }
  if (verdict.kind == RuleResult::Kind::Missed)
    return RuleResult{RuleResult::Kind::Missed, "no entry of matchAny holds; the first: " + verdict.reason};

  if (!rule.matchFeatures.empty()) {
    const Attempt outcome = TRY(attempt(rule.matchFeatures));
    if (outcome.kind != RuleResult::Kind::Matched) return RuleResult{outcome.kind, outcome.reason};
    if (verdict.kind == RuleResult::Kind::Matched) {
      TRY(runTemplates(outcome));
      verdict.reason += (verdict.reason.empty() ? "" : " and ") + outcome.reason;
    }
  }
  if (verdict.kind != RuleResult::Kind::Matched) return verdict;
  if (verdict.reason.empty()) verdict.reason = "it has no terms";
  overlay(verdict.labels, rule.labels);
  overlay(verdict.vars, rule.vars);
  return verdict;
}

RuleResult Engine::run(const Rule& rule) {
  auto outcome = evaluate(rule);
  RuleResult verdict = outcome ? std::move(*outcome) : RuleResult{RuleResult::Kind::Failed, outcome.error().message};
  if (verdict.isUndecided()) {
    for (const Labels* outputs : {&rule.labels, &rule.vars}) {
      for (const auto& [key, value] : *outputs) unsureReferences_.insert(key);
    }
  }
  if ((verdict.isUndecided() || verdict.mayGiveMore) && !rule.templateText.empty()) {
    unsureTemplates_ += rule.templateText;
    noteLostRules();
  }
  if (verdict.kind == RuleResult::Kind::Failed) return verdict;
  if (!matched_) matched_ = {.attributes = features_.attributes(kBackReferences)};
  overlay(*matched_->attributes, verdict.labels);
  overlay(*matched_->attributes, verdict.vars);
  return verdict;
}

Result<std::string> Engine::resolve(std::string_view reference) {
  const auto [source, rest] = cut(reference.substr(1), ".");
  const auto [name, element] = cut(rest, ".");
  if (element.empty()) return invalid("{} is not @SOURCE.FEATURE.ELEMENT", reference);
  const std::string feature = fmt::format("{}.{}", source, name);
  if (const Feature* found = find(feature);
      found != nullptr && found->attributes && found->attributes->contains(element)) {
    return std::string(labelValue(*found->attributes, element));
  }
  const bool unsure = feature == kBackReferences ? anyReferenceUnsure_ || unsureReferences_.contains(element)
                                                 : features_.isUnread(feature);
  if (unsure) return unavailable("{} is not known for this node", feature);
  return invalid("{} has no attribute {}", feature, element);
}

}  // namespace gpumuster::nfd
