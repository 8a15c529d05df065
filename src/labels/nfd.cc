#include "labels/nfd.h"

#include <algorithm>

#include "base/text.h"
#include "labels/kept.h"
#include "labels/node_feature_labels.h"
#include "nfd/built_in.h"

namespace gpumuster::labels {
namespace {

// Everything that comes from the report.
const std::string kWorker = "nfd/source/";

const Result<std::vector<nfd::Rule>>& builtInRules() {
  static const auto kRules = nfd::parseRuleSpec(R"(rules:
    - name: RDMA capable
      labels: {rdma.capable: "true"}
      matchFeatures: [{feature: pci.device, matchExpressions: {vendor: 15b3}}]
    - name: RDMA available
      labels: {rdma.available: "true"}
      matchFeatures: [{feature: kernel.loadedmodule, matchExpressions: [ib_uverbs, rdma_ucm]}]
  )");
  return kRules;
}

void append(std::vector<Offer>& offers, std::vector<Offer> more) {
  std::ranges::move(more, std::back_inserter(offers));
}

void offerBuiltIn(NodeFeatures& features, bool explain, Wanted& wanted, std::vector<Offer>& offers) {
  for (const auto& group : nfd::builtInLabels(features.own, features.worker->config)) {
    const Author author{kWorker + group.feature, group.feature};
    const bool unread = features.own.isUnread(group.feature);
    if (unread) wanted.markUnsure(author.origin, group.feature + " cannot be read in full on the node");
    for (const auto& label : group.labels)
      offers.push_back({Field::Label, withFeaturePrefix(label.key), label.value, author, label.reason});
    if (!explain) continue;
    std::vector<std::string> given;
    for (const auto& label : group.labels) given.push_back(label.key);
    const std::string found = unread             ? "it cannot be read in full"
                              : given.empty()    ? "it gives none"
                              : given.size() > 8 ? "it gives others"
                                                 : "it gives " + join(given, ", ");
    wanted.misses.push_back(
        {withFeaturePrefix(group.keyPrefix), true,
         fmt::format("{} gives such a label if {}. Here {}", group.feature, group.condition, found)});
  }
}

void offerCustom(NodeFeatures& features, NfdInputs& texts, bool explain, Wanted& wanted, std::vector<Offer>& offers) {
  nfd::Engine engine(features.own);
  const auto run = [&](const Result<std::vector<nfd::Rule>>& rules, const std::string& name, const std::string& title) {
    append(offers, runRules(rules, {kWorker + name, title}, engine, wanted, explain));
  };
  run(builtInRules(), "rdma", "the built-in rules");
  run(features.worker->customRules, "custom", features.worker->source);
  if (isAmong(features.section->unread, kCustomRulesName))
    wanted.markUnsure(kWorker + "custom.d/", "custom.d cannot be read in full on the node");
  for (const Document& file : features.section->customRules) run(texts.rulesIn(file), file.name, file.name);
}

}  // namespace

std::vector<Offer> workerLabels(NodeFeatures& features, NfdInputs& texts, bool explain, Wanted& wanted) {
  const Names& sources = features.worker->config.labelSources;
  std::vector<Offer> offers;
  offerBuiltIn(features, explain, wanted, offers);
  if (sources.contains("custom")) offerCustom(features, texts, explain, wanted, offers);
  if (sources.contains("local")) {
    const Author author{kWorker + "local.label", "features.d"};
    if (features.own.isUnread("local.label"))
      wanted.markUnsure(author.origin, "features.d cannot be read in full on the node");
    offerAll(Field::Label, features.own.attributes("local.label"), author, "a file in the node's features.d has it",
             offers);
  }

  Names prefixed;
  for (const Offer& offer : offers) {
    if (offer.key.starts_with(kFeaturePrefix)) prefixed.insert(offer.key);
  }
  std::erase_if(offers, [&](const Offer& offer) {
    const std::string key = withFeaturePrefix(offer.key);
    if (offer.field != Field::Label || (key != offer.key && prefixed.contains(key))) return true;
    if (features.worker->labelWhiteList.matches(cut(key, "/").second)) return false;
    wanted.filteredOut.insert(key);
    wanted.misses.push_back({key, false, "it does not match nfd-worker.conf's core.labelWhiteList"});
    return true;
  });
  return offers;
}

void wantNfdOutput(const NodeState& state, const LabelInputs& inputs, const Settings& settings, NfdInputs& texts,
                   Plan& plan) {
  Wanted& wanted = plan.wanted;
  NodeFeatures features = texts.featuresOf(state, inputs, settings);
  const auto report = [&](const std::string& message) {
    wanted.problems.push_back({Problem::Kind::InputUnusable, message});
  };
  std::vector<Offer> offers;
  if (features.section != nullptr) {
    offers = workerLabels(features, texts, settings.explain, wanted);
    std::ranges::for_each(features.section->warnings, report);
  } else {
    const std::string reason =
        features.failure.empty() ? "the node reports no features; is gpumuster-node running there?" : features.failure;
    if (!features.failure.empty()) report(reason);
    wanted.markUnsure(kWorker, reason);
    wanted.misses.push_back({std::string(kFeaturePrefix), true, reason});
  }

  nfd::Engine engine(features.merged);
  for (const auto& object : inputs.rules) {
    const Author author{"nfd/rule/" + object->name,
                        "NodeFeatureRule " + object->name,
                        {{kindOf<RuleObject>(), "", object->name, object->uid}}};
    append(offers, runRules(texts.rulesIn(object->spec), author, engine, wanted, settings.explain));
  }
  acceptOffers(offers, engine, *state.node, settings, plan);
  wantNodeFeatureLabels(*state.node, settings, features, engine, plan);
  keepNeededLabels(*state.node, inputs, settings, features, plan);
  std::ranges::copy(features.problems, std::back_inserter(wanted.problems));
  std::ranges::for_each(features.own.damage(), report);
  std::ranges::for_each(features.merged.damage(), report);

  // Until the node has reported, nothing is known about what it will not give.
  if (features.section == nullptr) return;
  const auto inherited = inheritedEntries(plan, *state.node);
  for (const Field field : kFields) {
    for (const auto& key : inherited[field]) {
      if (!whyUndecided(plan, key).empty()) continue;
      wanted.problems.push_back(
          {Problem::Kind::Inherited,
           fmt::format(
               "the {} {} is inherited from NFD and nothing gives it; it stays until 'gpumuster prune --inherited'",
               fieldName(field), key)});
    }
  }
}

}  // namespace gpumuster::labels
