#include "api/select.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::api {
namespace {

constexpr std::size_t kMaxNames = 1000;
constexpr std::size_t kMaxFilterBytes = 4096;

// Finds what a person means by a name. A tenant finds only its own pods.
class Finder {
 public:
  explicit Finder(const ViewContext& context) : context_(context) {}

  bool findNode(std::string_view name, Named& named) const {
    const auto isAsked = [&](const auto& host) { return host.first == name; };
    if (!context_.fleet->node(name) && std::ranges::none_of(context_.fleet->externalHealth->unmatchedHosts, isAsked))
      return false;
    named.nodes.emplace(name);
    return true;
  }

  // Any id that a view prints, perhaps after "NODE/".
  bool findCard(std::string_view name, Named& named) const {
    const std::size_t before = named.cards.size();
    const std::size_t slash = name.find('/');
    const std::string_view node = slash == std::string_view::npos ? "" : name.substr(0, slash);
    for (const auto& one : ledger_->nodes) {
      const std::string_view id = node == one->node().name ? name.substr(slash + 1) : name;
      for (const ledger::CardAccount& account : one->cards) {
        if (goesBy(*one, account, id)) named.cards.push_back({one->node().name, account.id, account.card.id()});
      }
    }
    if (named.cards.size() == before) findInHealth(node, name.substr(slash + 1), named);
    return named.cards.size() > before;
  }

  // "NAMESPACE/POD", or a pod's name alone in the selected namespace or in any.
  bool findPod(std::string_view name, Named& named) {
    if (pods_.empty()) indexPods();
    const Selection& selection = context_.selection;
    // Only a file can give a pod a name with a slash in it.
    auto [inNamespace, pod] = contains(name, "/") && !pods_.contains(name)
                                  ? cut(name, "/")
                                  : std::pair(std::string_view(selection.namespaceName), name);
    bool isFound = false;
    for (auto [one, end] = pods_.equal_range(pod); one != end; ++one) {
      if ((!inNamespace.empty() && one->second != inNamespace) || !selection.shows(one->second)) continue;
      named.pods.insert(objectKey(one->second, pod));
      isFound = true;
    }
    return isFound;
  }

  bool findAny(std::string_view name, Subject subject, Named& named) {
    const auto [kind, rest] = cut(name, "/");
    const bool isFound = (subject == Subject::Pods && findPod(name, named)) || findNode(name, named) ||
                         (contains(name, "/") && findPod(name, named)) || findCard(name, named) || findPod(name, named);
    // As `-o name` prints them.
    return isFound || (kind == "node" && findNode(rest, named)) || (kind == "pod" && findPod(rest, named));
  }

 private:
  static bool goesBy(const ledger::NodeLedger& node, const ledger::CardAccount& account, std::string_view id) {
    return id == account.id || account.card.id().goesBy(id) ||
           std::ranges::any_of(migInstancesOf(node, account),
                               [&](const MigInstance& one) { return isUuidOrItsStart(id, one.uuid); }) ||
           std::ranges::count(account.registrations, id, &ledger::Registration::id) > 0;
  }

  // A lost card, one that only an exporter knows, or a serial number.
  void findInHealth(std::string_view node, std::string_view id, Named& named) const {
    if (machines_.empty()) {
      for (const auto& one : ledger_->nodes) machines_.emplace_back(health::assess(*one, context_.now), one.get());
      for (const auto& [name, external] : context_.fleet->externalHealth->unmatchedHosts)
        machines_.emplace_back(health::assess(name, *external), nullptr);
    }
    for (const auto& [machine, accounts] : machines_) {
      for (std::size_t at = 0; at < machine.cards.size() && (node.empty() || node == machine.name); ++at) {
        const health::CardHealth& card = machine.cards[at];
        if (gpumuster::goesBy(card.id, card.identity, id))
          named.cards.push_back({machine.name,
                                 accounts != nullptr && at < accounts->cards.size() ? accounts->cards[at].id : "",
                                 card.id});
      }
    }
  }

  void indexPods() {
    const auto add = [&](const std::vector<Shared<Pod>>& pods) {
      for (const auto& pod : pods) pods_.emplace(pod->name, pod->namespaceName);
    };
    for (const auto& state : context_.fleet->nodes) add(state->pods);
    add(context_.fleet->waiting);
    add(context_.fleet->failed);
  }

  const ViewContext& context_;
  const Shared<ledger::Ledger> ledger_ = context_.ledger();
  /// Both are filled when they are first needed. The first has namespaces by pods' names.
  std::multimap<std::string_view, std::string_view> pods_;
  mutable std::vector<std::pair<health::NodeHealth, const ledger::NodeLedger*>> machines_;
};

Error notFound(std::string_view parameter, Subject subject, const std::string& name, const ViewContext& context) {
  if (const auto unread = sources::unreadCluster(*context.fleet)) return *unread;
  if (parameter == "node") return sources::noSuchNode(name, context.source.description);
  const bool isOfPods = parameter == "pod" || (parameter == "name" && subject == Subject::Pods);
  return {ErrorKind::NotFound, fmt::format("there is no {} {} in {}; see 'gpumuster {}'",
                                           parameter == "name" ? "node, card or pod"
                                           : isOfPods          ? "pod"
                                                               : "card",
                                           printable(name, 300), context.source.description,
                                           isOfPods             ? "pods"
                                           : parameter == "gpu" ? "gpus"
                                                                : "nodes")};
}

Result<> findNames(Subject subject, ViewContext& context) {
  std::optional<Finder> finder;
  for (const std::string_view parameter : {"name", "node", "gpu", "pod"}) {
    const auto names = split(labelValue(context.arguments, parameter), ",");
    if (names.empty()) continue;
    if (names.size() > kMaxNames) return invalid("at most {} names can be given at once", kMaxNames);
    if (!finder) finder.emplace(context);
    Named named;
    for (const std::string_view name : names) {
      const bool isFound = parameter == "node"
                               ? finder->findNode(nodeNameIn(name), named) || finder->findNode(name, named)
                           : parameter == "gpu" ? finder->findCard(name, named)
                           : parameter == "pod" ? finder->findPod(name, named)
                                                : finder->findAny(name, subject, named);
      if (isFound) continue;
      if (labelValue(context.arguments, "ignore_not_found") != "true")
        return notFound(parameter, subject, std::string(name), context);
      context.source.notFound.emplace_back(name);
    }
    // No node has that name, so nothing is taken.
    if (named.nodes.empty() && named.cards.empty() && named.pods.empty()) named.nodes.emplace("/");
    context.selection.named.push_back(std::move(named));
  }
  return {};
}

// A slip in a model's name must not read as "none is free".
void remarkOnModels(const ViewContext& context, std::vector<std::string>& remarks) {
  const Selection& selection = context.selection;
  Names models;
  std::int64_t unknown = 0;
  bool isKnown = false;
  const auto ledger = context.ledger();
  for (const auto& node : ledger->nodes) {
    const bool isAllowed = selection.allowsMachine(node->node().name, &node->node().labels);
    for (const ledger::CardAccount& account : node->cards) {
      const bool isNew =
          models.insert(std::string(trim(displayModel(account.card) + ' ' + displayMemory(account.card)))).second;
      isKnown =
          isKnown || ((isNew || account.scheme != ledger::Scheme::Whole) && selection.model.takes(*node, account));
      unknown += isAllowed && displayModel(account.card) == "unknown" && !selection.model.takes(*node, account) ? 1 : 0;
    }
  }
  for (const auto& [name, external] : context.fleet->externalHealth->unmatchedHosts) {
    if (selection.allowsMachine(name, nullptr))
      unknown += std::ranges::count(health::assess(name, *external).cards, "", &health::CardHealth::product);
  }
  if (!isKnown && context.source.isEmpty && !models.empty())
    remarks.push_back(fmt::format("No card is of the model '{}'. There are {}.",
                                  printable(labelValue(context.arguments, "model"), 100),
                                  nameSome({models.begin(), models.end()}, 20)));
  if (!selection.model.takesProfile("") && !context.source.isEmpty)
    remarks.emplace_back("Only that profile's instances count as free. What is held is of the whole cards.");
  if (unknown > 0) remarks.push_back(fmt::format("Left out: {} whose model is not known.", counted(unknown, "card")));
}

void survey(ViewContext& context) {
  Selection& selection = context.selection;
  std::vector<std::string>& remarks = context.source.remarks;
  if (const std::string& only = context.fleet->onlyNamespace; !only.empty()) {
    remarks.push_back(
        fmt::format("You may read only the namespace {}, so cards and free capacity are not known. With --via URL, "
                    "gpumuster's server tells you those.",
                    only));
  } else if (selection.tenancy) {
    const Names& own = selection.tenancy->namespaces();
    remarks.push_back(fmt::format("Only the pods of {} are named.", nameSome({own.begin(), own.end()}, 5)));
  }
  if (selection.isOfAll()) return;
  std::vector<std::string> blurred;
  bool hasAny = std::ranges::any_of(context.fleet->externalHealth->unmatchedHosts,
                                    [&](const auto& host) { return selection.allowsMachine(host.first, nullptr); });
  const auto ledger = context.ledger();
  for (const auto& node : ledger->nodes) {
    bool isBlurred = false;
    const auto part = selection.narrow(node, &isBlurred);
    hasAny = hasAny || (part && selection.takesNode(*part));
    if (isBlurred) blurred.push_back(node->node().name);
    if (part && !part->cards.empty()) selection.candidates.push_back(part);
  }
  hasAny = hasAny || (selection.narrowsPods() && std::ranges::any_of(ledger->pending, [&](const auto& one) {
                        return selection.takesPod(*one.pod);
                      }));
  context.source.isEmpty = !hasAny;
  selection.isBlurred = !blurred.empty();
  if (!hasAny && !selection.namespaceName.empty() &&
      !namespacesIn(*context.fleet, false).contains(selection.namespaceName))
    remarks.push_back(fmt::format("No pod is known in the namespace {}.", printable(selection.namespaceName, 100)));
  if (!blurred.empty())
    remarks.push_back(fmt::format(
        "On {}, it is not known which cards are held, so what may be of others is not counted.", nameSome(blurred)));
  if (!selection.model.isEmpty()) remarkOnModels(context, remarks);
}

}  // namespace

std::vector<Parameter> selectionParameters(Subject subject, bool hasFree) {
  using Type = Parameter::Type;
  const bool isOfPods = subject == Subject::Pods;
  std::vector<Parameter> parameters{
      {.name = "name", .description = "Only these nodes, cards or pods", .type = Type::List, .isPositional = true},
      {"node", "Only these nodes", Type::List},
      {.name = "gpu",
       .description = "Only these cards, by UUID, short UUID, PCI address or serial number",
       .type = Type::List,
       .valueName = "ID"},
      {.name = "model", .description = "Only these models, such as h100 or \"a100 80Gi\"", .type = Type::List},
      {.name = "selector",
       .description = isOfPods ? "Only pods with these labels, as kubectl takes them"
                               : "Only nodes with these labels, as kubectl takes them",
       .shortFlag = "-l",
       .valueName = "LABELS"},
      {.name = "namespace",
       .description = isOfPods ? "Only this namespace's pods" : "Only what this namespace holds",
       .shortFlag = "-n"},
      {"pod", isOfPods ? "Only these pods" : "Only what these pods hold", Type::List},
      {"ignore_not_found", "Pass over names that nothing has", Type::Boolean}};
  if (hasFree) parameters.push_back({"free", "Only where GPUs are free now", Type::Boolean});
  return parameters;
}

std::vector<Parameter> operator+(std::vector<Parameter> first, const Parameter& next) {
  first.push_back(next);
  return first;
}

Parameter sortParameter() {
  return {.name = "sort_by",
          .description = "The column to sort by, such as free; with a - before it, from the largest",
          .valueName = "COLUMN"};
}

Result<> applySelection(Subject subject, ViewContext& context) {
  const auto given = [&](std::string_view name) { return labelValue(context.arguments, name); };
  Selection& selection = context.selection;
  if (subject != Subject::None) {
    if (given("selector").size() + given("model").size() > kMaxFilterBytes)
      return invalid("the selector and the models may have {} bytes together", kMaxFilterBytes);
    (subject == Subject::Pods ? selection.podLabels : selection.nodeLabels) =
        TRY(Selector::parseText(given("selector")));
    if (context.fleet->takenAt && !selection.podLabels.requirements.empty())
      return unavailable("a snapshot does not keep pods' labels; select by namespace or name, or ask the cluster");
    selection.model = ModelFilter(given("model"));
    selection.isOfFree = given("free") == "true";
    selection.namespaceName = given("namespace");
    if (!context.fleet->onlyNamespace.empty() && !(given("model").empty() && given("gpu").empty()))
      return Error{ErrorKind::Denied,
                   "you may not list nodes, so the pods' cards are not known; ask gpumuster's server with --via URL"};
    if (subject == Subject::Pods && context.lacksPods)
      context.source.remarks.emplace_back("The saved files hold no pods at all, so some may well hold GPUs or wait.");
    TRY(findNames(subject, context));
  }
  survey(context);
  return {};
}

}  // namespace gpumuster::api
