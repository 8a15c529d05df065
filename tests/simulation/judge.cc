#include "judge.h"

#include "health/cluster/node_conditions.h"
#include "kube/decode.h"
#include "manifests.h"

namespace gpumuster::simulation {
namespace {

constexpr const char* kCountLabel = "akash.network/capabilities.gpu.vendor.nvidia.model.h100";
// It says when the report was made, which the truth does not decide.
constexpr const char* kTimeLabel = "nvidia.com/gfd.timestamp";

template <class T>
Shared<T> decoded(ObjectKind kind, const std::string& text) {
  return kube::decodeObject(kind, text).value().template as<T>();
}

Labels entriesOf(const Json& map, bool foreign) {
  Labels entries;
  for (const auto& [key, value] : map.items()) {
    if (contains(key, kForeign) == foreign) entries.emplace(key, value);
  }
  return entries;
}

// As text that can be compared.
std::string foreignPartOf(const Json& node) {
  std::string text;
  for (const char* part : {"labels", "annotations"}) {
    for (const auto& [key, value] : entriesOf(node["metadata"][part], true)) text += fmt::format("{}={} ", key, value);
  }
  for (const Json& taint : node["spec"]["taints"]) {
    if (contains(taint.value("key", ""), kForeign))
      text += fmt::format("{}={} ", taint.value("key", ""), taint.value("value", ""));
  }
  for (const Json& condition : node["status"]["conditions"]) {
    if (condition["type"] != kHealthCondition) text += toJsonText(condition);
  }
  return text;
}

std::optional<std::string> valueIn(const Labels& labels, const std::string& key) {
  return labels.contains(key) ? std::optional(labels.at(key)) : std::nullopt;
}

Result<> compareLabels(const Labels& actual, const Labels& expected) {
  for (const Labels* some : {&actual, &expected}) {
    for (const auto& [key, value] : *some) {
      if (!contains(key, kForeign) && key != kTimeLabel && valueIn(actual, key) != valueIn(expected, key))
        return invalid("{} is {}, not {}", key, valueIn(actual, key).value_or("absent"),
                       valueIn(expected, key).value_or("absent"));
    }
  }
  return {};
}

}  // namespace

Judge::Facts Judge::factsOf(const std::string& node) const {
  const auto has = [&](ObjectKind kind, const std::string& key) -> std::size_t {
    return store_.get(kind, key) ? 1 : 0;
  };
  return {machines_.at(node).cards, has(kindOf<RuleObject>(), kRuleName), has(kindOf<StorageClass>(), kClassName),
          has(kindOf<NodeFeature>(), "default/" + node)};
}

void Judge::noteTruth() {
  for (const auto& [node, machine] : machines_) {
    const Facts facts = factsOf(node);
    std::set<Facts>& mixtures = mixtures_[node];
    mixtures.insert(facts);
    for (std::size_t index = 0; index < facts.size(); ++index) {
      for (Facts mixture : std::set(mixtures)) {
        for (const Facts& other : std::set(mixtures)) {
          mixture.at(index) = other.at(index);
          mixtures.insert(mixture);
        }
      }
    }
  }
}

const Labels& Judge::labelsGiven(const Facts& facts) const {
  thread_local std::map<std::tuple<Facts, bool, bool>, Labels> known;
  const auto [entry, isNew] = known.try_emplace({facts, settings_.families.nfd, settings_.families.gfd});
  if (!isNew) return entry->second;

  const auto [cards, hasRule, hasClass, hasFeature] = facts;
  const auto report = std::make_shared<const NodeReport>(node::updateReport({}, Machine{cards}.observe(), {}));
  NodeState state{decoded<Node>(kindOf<Node>(), toJsonText(nodeManifest("any"))),
                  std::make_shared<const StoredReport>(StoredReport{"any", {}, report})};
  LabelInputs inputs;
  if (hasRule > 0) inputs.rules = {decoded<RuleObject>(kindOf<RuleObject>(), toJsonText(ruleManifest()))};
  if (hasClass > 0)
    inputs.storageClasses = {decoded<StorageClass>(kindOf<StorageClass>(), toJsonText(classManifest()))};
  if (hasFeature > 0)
    state.features = {decoded<NodeFeature>(kindOf<NodeFeature>(), toJsonText(featureManifest("any")))};
  Labels& labels = entry->second;
  for (const labels::Change& change : labels::Labeller().plan(state, inputs, settings_).changes) {
    if (change.field == labels::Field::Label) labels[change.key] = change.value.value();
  }

  // So that a computation which gave nothing could not pass for the truth.
  const bool isOfNfd = settings_.families.nfd;
  if (labelValue(labels, kCountLabel) != (cards > 0 ? std::to_string(cards) : "") ||
      labels.contains("example.com/ruled") != (isOfNfd && hasRule > 0 && cards > 0) ||
      labels.contains("example.com/featured") != (isOfNfd && hasFeature > 0) ||
      labels.contains("nvidia.com/gpu.product") != (settings_.families.gfd && cards > 0) ||
      labels.contains("akash.network/capabilities.storage.class.beta3") != (hasClass > 0))
    throw std::logic_error("a fresh computation gives the wrong labels");
  return labels;
}

bool Judge::hasBeenRight(const std::string& node, const std::string& key,
                         const std::optional<std::string>& value) const {
  return std::ranges::any_of(mixtures_.at(node),
                             [&](const Facts& facts) { return valueIn(labelsGiven(facts), key) == value; });
}

Result<> Judge::checkWrite(const Store::Change& change) const {
  const std::string before = foreignPartOf(change.before->object);
  if (const std::string after = foreignPartOf(change.after->object); after != before)
    return invalid("another party's entries on {} were changed from '{}' to '{}'", change.key, before, after);
  const Labels labels = entriesOf(change.after->object["metadata"]["labels"], false);
  for (const auto& [key, was] : entriesOf(change.before->object["metadata"]["labels"], false)) {
    const auto value = valueIn(labels, key);
    if (value != was && hasBeenRight(change.key, key, was) && !hasBeenRight(change.key, key, value))
      return invalid("the label {}={} of {} was {} without cause", key, was, change.key,
                     value ? "made " + *value : "removed");
  }
  return {};
}

Shared<Fleet> Judge::freshFleet() const {
  FleetStore fresh;
  for (const ObjectKind kind : kube::kindsFor(kube::Use::Fleet)) {
    const Target all = Target::of(kube::Collection::of(kind).url("limit=0"));
    for (const auto& [key, stored] : store_.list(kind)) {
      if (all.selects(stored)) fresh.put(kube::decodeObject(kind, stored->text).value());
    }
  }
  return health::Withholder(Controller::kWithheldPercent).apply(fresh.fleet());
}

Result<> Judge::checkNode(const NodeState& state, WallTime now) const {
  const Node& node = *state.node;
  const NodeReport truth = node::updateReport({}, machines_.at(node.name).observe(), now);
  const NodeReport* report = state.report();
  if (report == nullptr || report->pci != truth.pci || report->nvml != truth.nvml ||
      report->features != truth.features || report->problems != truth.problems)
    return invalid("its report is not that of its machine");
  if (!state.heartbeat || state.heartbeat->isStale(now)) return invalid("its heartbeat is not current");

  const Labels& given = labelsGiven(factsOf(node.name));
  TRY(compareLabels(node.labels.copy(), given));
  if (node.hasTaint(kRuleTaint) != given.contains("example.com/ruled")) return invalid("the rule's taint is wrong");
  const health::NodeHealth health = health::assess(state, now);
  if (const Condition wanted = health::conditionFor(state, health, now);
      node.health != wanted || wanted.status == "Unknown")
    return invalid("its condition is '{}', and should be '{}' ({})", node.health.status, wanted.status, wanted.message);
  if (node.hasTaint(kFailedTaint) != (node.health.status == "False"))
    return invalid("its taint contradicts its condition");
  if (machines_.at(node.name).cards == kMostCards && node.health.status != "True")
    return invalid("it has all its cards, and its condition says: {}", node.health.message);

  const auto group = decoded<FeatureGroup>(kindOf<FeatureGroup>(), store_.get(kindOf<FeatureGroup>(), kGroupKey)->text);
  if (group->nodes.contains(node.name) != (settings_.families.nfd && machines_.at(node.name).cards > 0))
    return invalid("its membership of the group is wrong");
  return {};
}

Result<> Judge::checkHealed(const std::vector<Controller*>& controllers, const Network& network) const {
  if (const auto leaders = std::ranges::count_if(controllers, &Controller::isLeader); leaders != 1)
    return invalid("there are {} leaders", leaders);
  const WallTime now = network.scheduler.wallTime();
  const auto fleet = freshFleet();
  for (const auto& state : fleet->nodes) {
    if (!network.refusals.contains(state->node->name)) TRY(checkNode(*state, now).in(state->node->name));
  }
  const std::string fresh = Outputs().of(fleet, settings_.akash(), now);
  for (Controller* controller : controllers) {
    const std::string served = TRY(controller->outputs());
    if (served == fresh) continue;
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(served, fresh).in1 - served.begin());
    const std::size_t line = served.rfind('\n', same - 1) + 1;
    return invalid("a controller serves '{}' where a fresh start gives '{}'",
                   printable(cut(served.substr(line), "\n").first, 200),
                   printable(cut(fresh.substr(line), "\n").first, 200));
  }
  return {};
}

}  // namespace gpumuster::simulation
