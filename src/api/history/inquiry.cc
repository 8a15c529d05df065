#include "api/history/inquiry.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "api/select.h"
#include "base/text.h"
#include "sources/history.h"

namespace gpumuster::api {
namespace {

constexpr std::size_t kMostGapsNamed = 5;
constexpr std::size_t kMostNames = 1000;

std::string caveatText(usage::Caveat caveat) {
  switch (caveat) {
    case usage::Caveat::FromKubeStateMetrics:
      return "Where gpumuster's own series are missing, what was held is worked out from kube-state-metrics' requests.";
    case usage::Caveat::FromDcgmAlone:
      return "Where only dcgm-exporter was scraped, a card counts whole for the pod that it names, even if it was "
             "shared.";
    case usage::Caveat::UnitsAsCards:
      return "Where dcgm-exporter does not list a node's cards, each unit of a request counts as a card, and may be "
             "less.";
    case usage::Caveat::KaiHoldersUnknown:
      return "Where gpumuster's own series are missing, it is not known who held KAI's fractions. Each card that KAI "
             "reserved counts whole for the namespace and workload \"(unknown)\", and for no label.";
    default:
      return "Where more was promised than a node has, the shares are scaled down to its cards.";
  }
}

std::string gapsText(const Coverage& coverage) {
  std::vector<std::string> gaps;
  for (const auto& [period, missing] : coverage.gaps) {
    const std::string part = formatDuration(std::chrono::seconds(std::llround(missing)));
    gaps.push_back(fmt::format("{}from {} to {}{}", missing < period.seconds() - 1 ? part + " of the time " : "",
                               usage::minuteText(period.since), usage::minuteText(period.until),
                               period.since == coverage.period.since && missing > period.seconds() / 2
                                   ? " (before Prometheus's retention, or its first scrape)"
                                   : ""));
  }
  return fmt::format("{:.1f}% of the period is covered. Nothing is known, and nothing counted, {} (UTC).",
                     std::floor(coverage.share * 1000) / 10, nameSome(gaps, kMostGapsNamed));
}

}  // namespace

std::vector<Parameter> historyFilterParameters() {
  return {{.name = "workload",
           .description = "In history, only these workloads, such as Job/train",
           .type = Parameter::Type::List},
          {.name = "label",
           .description = "In history, only pods with this label, or in a namespace with it",
           .valueName = "KEY=VALUE"}};
}

std::vector<Parameter> pastSelectionParameters() {
  std::vector<Parameter> parameters = selectionParameters(Subject::Hardware) + historyFilterParameters();
  std::erase_if(parameters, [](const Parameter& one) { return one.name == "name" || one.name == "ignore_not_found"; });
  for (Parameter& one : parameters) {
    if (one.name == "model") one.description = "Only these models, by their short names, such as h100";
    if (one.name == "gpu") one.description = "Only these cards, by UUID, short UUID or PCI address";
  }
  return parameters;
}

std::vector<Parameter> periodParameters(std::string_view since) {
  return {{.name = "since",
           .description = "When the period begins: a time ago such as 30d, a date in UTC, or an RFC 3339 time",
           .fallback = since,
           .valueName = "TIME"},
          {.name = "until", .description = "When it ends; by default now", .valueName = "TIME"}};
}

std::vector<Parameter> operator+(std::vector<Parameter> first, const std::vector<Parameter>& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

Record<Coverage> coverageRecord() {
  using usage::Gap;
  const auto gap = Record<Gap>("Gap", "A time for which it is not known, or only in part, who held what.")
                       .field("since", [](const Gap& it) { return it.period.since; })
                       .field("until", [](const Gap& it) { return it.period.until; })
                       .field("missing_seconds", &Gap::missingSeconds);
  return Record<Coverage>()
      .field("since", [](const Coverage& it) { return it.period.since; })
      .field("until", [](const Coverage& it) { return it.period.until; })
      .field("coverage", &Coverage::share,
             "The part of the period that is known, from 0 to 1. The rest is not counted.")
      .list("gaps", &Coverage::gaps, gap)
      .field("currency", [](const Coverage& it) { return known(it.currency); });
}

Result<Inquiry> Inquiry::of(const Request& request, std::string label) {
  ViewContext context = TRY(request.backend.context(""));
  auto prometheus = context.prometheus ? context.prometheus(request.stop) : Error{ErrorKind::NotFound};
  if (!prometheus && prometheus.error().kind == ErrorKind::NotFound)
    return Error{ErrorKind::Unconfigured,
                 "history is read from your Prometheus; name the one that scrapes gpumuster, or dcgm-exporter and "
                 "kube-state-metrics, with --prometheus URL"};
  if (!prometheus) return prometheus.error();
  Inquiry inquiry(request, std::move(context), std::move(*prometheus));
  inquiry.labelKey_ = std::move(label);
  inquiry.prices = TRY(inquiry.context_.prices());
  TRY(inquiry.readFilter());
  return inquiry;
}

Result<> Inquiry::readFilter() {
  for (const char* parameter : {"name", "node", "gpu", "pod", "namespace", "workload"}) {
    const std::string given = request_[parameter];
    for (const std::string_view name : split(given, ",")) names_[parameter].emplace(name);
    if (!given.empty() && names_[parameter].size() > kMostNames)
      return invalid("at most {} names can be given at once", kMostNames);
  }
  if (const std::string given = request_["label"]; !given.empty()) {
    const auto [key, value] = cut(given, "=");
    if (!contains(given, "=") || labelSyntaxError("key", value))
      return invalid("the label '{}' must be one KEY=VALUE", printable(given, 80));
    if (!labelKey_.empty() && labelKey_ != key) return invalid("history can go by only one label's key at a time");
    labelKey_ = key;
    labelValue_ = value;
  }
  if (const auto fault = labelKey_.empty() ? std::nullopt : labelSyntaxError(labelKey_, ""))
    return invalid("'{}' is no label's key: {}", printable(labelKey_, 80), *fault);
  if (request_["selector"].empty()) return {};
  if (context_.fleet->nodes.empty())
    return invalid("a selector goes by the nodes' present labels, and no node can be read");
  const Selector selector = TRY(Selector::parseText(request_["selector"]));
  selectedNodes_.emplace();
  for (const auto& state : context_.fleet->nodes) {
    if (selector.matches(state->node->labels)) selectedNodes_->insert(state->node->name);
  }
  remarks_.emplace_back("The selector takes the nodes that have those labels now, and none that has gone.");
  return {};
}

Result<usage::Period> Inquiry::period() {
  return usage::parsePeriod(request_["since"], request_["until"], context_.now);
}

bool Inquiry::isOfWholeCards() const {
  return !context_.selection.tenancy && !labelValue_ &&
         std::ranges::none_of(std::array{"pod", "namespace", "workload"},
                              [&](auto one) { return names_.contains(one); });
}

bool Inquiry::allows(const char* parameter, FunctionRef<bool(const std::string&)> isIt) {
  const auto names = names_.find(parameter);
  if (names == names_.end()) return true;
  bool isNamed = false;
  for (const std::string& name : names->second) {
    if (!isIt(name)) continue;
    found_.insert(name);
    isNamed = true;
  }
  return isNamed;
}

bool Inquiry::takesCard(const std::string& node, const std::string& gpu, const std::string& model) {
  const auto isNode = [&](const std::string& name) { return name == node || name == "node/" + node; };
  const auto isCard = [&](std::string_view name) {
    if (name.starts_with(node + '/')) name.remove_prefix(node.size() + 1);
    return name == gpu || CardId{gpu, addresses_[gpu]}.goesBy(name);
  };
  const auto [ofModel, isNew] = takesModel_.try_emplace(model);
  if (isNew) ofModel->second = ModelFilter(request_["model"]).takes(Card{.model = {.name = model}});
  return allows("node", isNode) && allows("gpu", isCard) &&
         allows("name", [&](const std::string& name) { return isNode(name) || isCard(name); }) && ofModel->second &&
         (!selectedNodes_ || selectedNodes_->contains(node));
}

bool Inquiry::takesTenure(const usage::Tenure& tenure) {
  const auto isWorkload = [&](const std::string& given) {
    const std::string own = lowerCase(tenure.workload.empty() ? "pod/" + tenure.pod : tenure.workload);
    const std::string name = lowerCase(given);
    return name == own || name == cut(own, "/").second || name == tenure.namespaceName + '/' + own;
  };
  const auto isPod = [&](const std::string& name) {
    return name == tenure.pod || name == objectKey(tenure.namespaceName, tenure.pod);
  };
  return allows("namespace", [&](const std::string& name) { return name == tenure.namespaceName; }) &&
         allows("pod", isPod) && allows("workload", isWorkload) && labelValue_.value_or(tenure.label) == tenure.label &&
         takesCard(tenure.node, tenure.gpu, tenure.model);
}

void Inquiry::narrow(usage::Slice& slice) {
  caveats_.insert(slice.caveats.begin(), slice.caveats.end());
  for (const usage::CardTime& card : slice.cards) {
    models_.insert(card.model);
    if (names_.contains("gpu") || names_.contains("name")) addresses_[card.gpu] = card.pciAddress;
  }
  std::erase_if(slice.tenures, [&](const auto& one) { return !context_.selection.shows(one.namespaceName); });
  const auto& namespaces = context_.fleet->labelInputs->namespaces;
  for (usage::Tenure& one : slice.tenures) {
    if (!labelKey_.empty() && one.label.empty()) {
      const auto present = std::ranges::lower_bound(namespaces, one.namespaceName, {}, &Namespace::name);
      if (present != namespaces.end() && (*present)->name == one.namespaceName)
        one.label = labelValue((*present)->labels, labelKey_);
      hasUsedPresentLabels_ = hasUsedPresentLabels_ || !one.label.empty();
    }
    hasSeenLabel_ = hasSeenLabel_ || !one.label.empty();
  }
  std::erase_if(slice.tenures, [&](const auto& one) { return !takesTenure(one); });
  if (!isOfWholeCards()) slice.cards.clear();
  std::erase_if(slice.cards, [&](const auto& one) { return !takesCard(one.node, one.gpu, one.model); });
  for (const usage::Tenure& one : slice.tenures) heldModels_.insert(one.model);
  hasTakenAny_ = hasTakenAny_ || !slice.tenures.empty() || !slice.cards.empty();
}

Result<Coverage> Inquiry::read(const usage::Period& period, Duration bucket,
                               FunctionRef<bool(const usage::Slice&)> visit, bool goesBackwards) {
  double covered = 0;
  const auto take = [&](usage::Slice& slice) {
    covered += slice.covered;
    narrow(slice);
    return visit(slice);
  };
  auto gaps = TRY(sources::readHistory(prometheus_, {period, bucket, labelKey_, goesBackwards, context_.onProgress},
                                       context_.settings->catalog, take, request_.stop));
  return Coverage{period, std::min(covered / period.seconds(), 1.0), std::move(gaps), prices ? prices->currency : ""};
}

Result<Source> Inquiry::source(const Coverage& coverage) const {
  if (coverage.share == 0)
    return unavailable(
        "{} has no record of who held GPUs from {} to {} UTC; check its retention, and that it scrapes gpumuster with "
        "a token that may get /metrics, or dcgm-exporter and kube-state-metrics",
        prometheus_.origin(), usage::minuteText(coverage.period.since), usage::minuteText(coverage.period.until));
  Source source("Prometheus at " + prometheus_.origin());
  std::vector<std::string>& remarks = source.remarks = remarks_;
  if (!coverage.gaps.empty()) remarks.push_back(gapsText(coverage));
  std::ranges::transform(caveats_, std::back_inserter(remarks), caveatText);
  if (const auto& tenancy = context_.selection.tenancy)
    remarks.push_back(fmt::format("Only the pods of {} are counted.",
                                  nameSome({tenancy->namespaces().begin(), tenancy->namespaces().end()}, 5)));
  if (!hasTakenAny_)
    remarks.push_back(fmt::format(
        "Nothing in the period's history is among what was asked for.{}",
        request_["model"].empty()
            ? ""
            : " History knows models by these names alone: " + nameSome({models_.begin(), models_.end()}, 20) + '.'));
  for (const auto& [parameter, names] : names_) {
    std::vector<std::string> missed;
    std::ranges::set_difference(names, found_, std::back_inserter(missed));
    if (!missed.empty())
      remarks.push_back(fmt::format("Nothing was found for the {} {}.{}",
                                    parameter == "name" ? "node or card" : parameter, printable(nameSome(missed), 300),
                                    parameter == "name" ? " For a pod, give --pod." : ""));
  }
  if (hasUsedPresentLabels_)
    remarks.push_back(
        fmt::format("Where no label {} was recorded, that which the namespace has now is taken.", labelKey_));
  if (!labelKey_.empty() && !hasSeenLabel_)
    remarks.push_back(
        fmt::format("No label {} was recorded. Add it to the server's --history-labels, or to "
                    "kube-state-metrics' --metric-labels-allowlist.",
                    labelKey_));
  if (!prices) return source;
  std::vector<std::string> unpriced;
  std::ranges::copy_if(heldModels_, std::back_inserter(unpriced), [&](const auto& model) { return !priceOf(model); });
  const auto strangers = prices->strangers(context_.settings->catalog, models_);
  const std::string unknown = "prices are given for a model that is not known (" + nameSome(strangers) + ')';
  if (!strangers.empty() && !unpriced.empty()) return invalid("{}, and none for {}", unknown, nameSome(unpriced));
  if (!strangers.empty()) remarks.push_back("Some " + unknown + '.');
  if (!unpriced.empty())
    remarks.push_back(fmt::format("No price is given for {}, so what includes that has no cost.", nameSome(unpriced)));
  return source;
}

}  // namespace gpumuster::api
