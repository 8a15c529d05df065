#include "labels/nfd_output.h"

#include <algorithm>

#include "base/text.h"
#include "model/akash_labels.h"

namespace gpumuster::labels {
namespace {

using Outcome = nfd::RuleResult::Kind;

// A template's keys are known only by the plain text with which they begin.
void noteMisses(const nfd::Rule& rule, const std::string& reason, Wanted& wanted) {
  for (const auto& [key, value] : rule.labels) wanted.misses.push_back({withFeaturePrefix(key), false, reason});
  if (!rule.labelsTemplate) return;
  for (const auto& literal : rule.labelsTemplate->compiled.literals()) {
    for (const auto line : split(literal, "\n")) {
      if (const auto start = cut(line, "=").first; start.size() > 2)
        wanted.misses.push_back({withFeaturePrefix(start), !contains(line, "="), reason});
    }
  }
}

std::vector<std::string> featuresAskedBy(const nfd::Rule& rule) {
  std::vector<std::string> features;
  for (const nfd::Term& term : rule.matchFeatures) features.push_back(term.feature);
  for (const nfd::Matcher& matcher : rule.matchAny) {
    for (const nfd::Term& term : matcher) features.push_back(term.feature);
  }
  return features;
}

// Why nfd-master's restrictions keep the offer from the node; empty if they do not.
std::string refusal(Field field, const std::string& key, const Settings& settings) {
  const nfd::MasterConfig& master = settings.nfd->master;
  const auto [domain, name] = cut(key, "/");
  if (domain == "gpumuster.dev") return "gpumuster.dev is gpumuster's own";
  if (field == Field::Taint && !contains(key, "/")) return "a taint's key needs a prefix";
  if (field != Field::Label)
    return isReservedKey(key) ? "under kubernetes.io, only feature.node.kubernetes.io is allowed" : "";

  if (settings.families.akash && isAkashLabel(key)) return "it belongs to the akash family";
  if (isAmong(master.extraLabelNamespaces, domain)) return "";
  if (isReservedKey(key) && !('.' + std::string(domain)).ends_with(".profile.node.kubernetes.io")) {
    return fmt::format("{} is reserved, and is not in extraLabelNs", domain);
  }
  for (const std::string_view denied : master.deniedLabelNamespaces) {
    if (denied.starts_with('*') ? domain.ends_with(denied.substr(1)) : domain == denied)
      return fmt::format("denyLabelNs has {}", denied);
  }
  return "";
}

// Why the operator has turned the offer off, which is no problem; empty if they have not.
std::string switchedOff(Field field, const std::string& key, const Settings& settings) {
  const nfd::MasterConfig& master = settings.nfd->master;
  if (field == Field::Taint)
    return (master.enableTaints || settings.enableTaints) && !master.disableTaints ? "" : "taints are not enabled";
  if (field == Field::Annotation ? master.disableAnnotations
      : field == Field::Resource ? master.disableResources
                                 : master.disableLabels) {
    return fmt::format("the restrictions disable each {}", fieldName(field));
  }
  if (field == Field::Label && !settings.nfd->labelWhiteList.matches(cut(key, "/").second))
    return "it does not match nfd-master.conf's labelWhiteList";
  return "";
}

bool isTracked(Field field, const std::string& key, const Node& node, const Plan& plan) {
  return plan.owned[field].contains(key) || isAmong(readNfdList(node, field, plan.nfdInstance.value_or("")), key);
}

}  // namespace

void offerAll(Field field, const Labels& entries, const Author& author, const std::string& reason,
              std::vector<Offer>& offers) {
  for (const auto& [key, value] : entries) {
    if (contains(key, "/") || !entries.contains(withFeaturePrefix(key)))
      offers.push_back({field, key, value, author, reason});
  }
}

std::vector<Offer> runRules(const Result<std::vector<nfd::Rule>>& rules, const Author& author, nfd::Engine& engine,
                            Wanted& wanted, bool explain, const RuleObserver& observe) {
  std::vector<Offer> offers;
  if (!rules) {
    wanted.problems.push_back({Problem::Kind::RuleFailed, rules.error().in(author.title).message, author.object});
    wanted.markUnsure(author.origin + '/', wanted.problems.back().message);
    engine.noteLostRules();
    return offers;
  }
  for (const nfd::Rule& rule : *rules) {
    const Author own{author.origin + '/' + rule.name, fmt::format("{}: rule '{}'", author.title, rule.name),
                     author.object};
    const nfd::RuleResult verdict = engine.run(rule);
    if (observe) observe(rule, verdict);
    const std::string reason = fmt::format("{}{}: {}", own.title,
                                           verdict.kind == Outcome::Matched  ? " matches"
                                           : verdict.kind == Outcome::Failed ? ""
                                                                             : " does not match",
                                           verdict.reason);
    if (verdict.isUndecided()) wanted.markUnsure(own.origin, reason);
    if (verdict.mayGiveMore) wanted.markUnsure(own.origin, own.title + " uses a feature that cannot be read in full");
    if (verdict.kind == Outcome::Failed) wanted.problems.push_back({Problem::Kind::RuleFailed, reason, own.object});
    for (const Error& flaw : rule.flaws()) {
      if (flaw.message != verdict.reason)
        wanted.problems.push_back({Problem::Kind::RuleFlawed, flaw.in(own.title).message, own.object});
    }
    if (explain)
      noteMisses(rule, verdict.kind == Outcome::Matched ? own.title + " matches, and gives other keys" : reason,
                 wanted);
    if (verdict.kind != Outcome::Matched || rule.labelsTemplate)
      wanted.featuresByRefutingRule[own.origin] = featuresAskedBy(rule);
    if (verdict.kind != Outcome::Matched) continue;
    const std::size_t first = offers.size();
    offerAll(Field::Label, verdict.labels, own, reason, offers);
    for (std::size_t i = first; i < offers.size() && verdict.sawPartOnly; ++i) {
      if (!rule.labels.contains(offers[i].key)) offers[i].claim = Ownership::Provisional;
    }
    offerAll(Field::Annotation, rule.annotations, own, reason, offers);
    offerAll(Field::Resource, rule.resources, own, reason, offers);
    for (const Taint& taint : rule.taints) offers.push_back({Field::Taint, taint.id(), taint.value, own, reason});
  }
  return offers;
}

void acceptOffers(const std::vector<Offer>& offers, nfd::Engine& engine, const Node& node, const Settings& settings,
                  Plan& plan) {
  Wanted& wanted = plan.wanted;
  for (const Offer& offer : offers) {
    const Field field = offer.field;
    const std::string key = field == Field::Taint ? offer.key : withFeaturePrefix(offer.key);
    const auto leaveOut = [&](const std::string& reason, bool isProblem) {
      const std::string message = fmt::format("{}: the {} {} is left out: {}", offer.author.title, fieldName(field),
                                              printable(key, 320), reason);
      if (field == Field::Label) wanted.misses.push_back({key, false, message});
      if (isProblem) wanted.problems.push_back({Problem::Kind::OutputRefused, message, offer.author.object});
    };
    const std::string off = switchedOff(field, key, settings);
    if (const std::string reason = off.empty() ? refusal(field, key, settings) : off; !reason.empty()) {
      leaveOut(reason, off.empty());
      if (field == Field::Label) wanted.filteredOut.insert(key);
      continue;
    }
    const bool refers = offer.value.starts_with('@') && (field == Field::Label || field == Field::Resource);
    const auto value = refers ? engine.resolve(offer.value) : offer.value;
    if (!value) {
      const bool unknown = value.error().kind == ErrorKind::Unavailable;
      if (unknown) wanted.markUnsure(offer.author.origin, value.error().message);
      wanted.featuresByRefutingRule.try_emplace(offer.author.origin);
      leaveOut(value.error().message, !unknown);
      continue;
    }
    // What a real GFD publishes stays the gfd family's, which knows when that may be removed.
    if (const Item* earlier = wanted.find(field, key);
        earlier != nullptr && earlier->origin.starts_with("gfd/published") && earlier->value == *value)
      continue;
    const bool yields = !settings.nfd->master.allowOverwrite && !isTracked(field, key, node, plan);
    wanted.add(field, key, {*value, offer.author.origin, offer.reason, yields ? Ownership::Share : offer.claim},
               offer.author.title, offer.author.object);
  }
}

}  // namespace gpumuster::labels
