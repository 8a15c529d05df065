#include "invariants.h"

#include <set>

#include "api/local/label_lines.h"
#include "api/metrics/ledger_metrics.h"
#include "api/query.h"
#include "api/views/why_node.h"
#include "base/json.h"
#include "base/text.h"
#include "cluster/fleet_store.h"
#include "health/cluster/external_tracker.h"
#include "health/diagnosis.h"
#include "inputs.h"
#include "labels/explanation.h"
#include "labels/records.h"
#include "model/report_json.h"
#include "sources/saved_files.h"

namespace gpumuster::fuzz {

void requirePlain(std::string_view text) {
  for (const auto line : split(text, "\n")) {
    if (printable(line) != line) throw std::logic_error("a terminal gets only plain text, not " + printable(line, 300));
  }
}

void requireStorable(const NodeReport& report) {
  const std::string text = encodeReport(report);
  const auto stored = decodeReport(text);
  if (!stored) throw std::logic_error("a report can be read again, but: " + stored.error().message);
  require(encodeReport(*stored) == text, "a report is read as it was written");
}

void requireJudged(const std::vector<HealthSample>& healthSamples) {
  for (const HealthSample& one : healthSamples)
    requireStorable(
        {.health = HealthSection{health::diagnose({&one, 1}, {}, {}, kNow), one.log.value_or(LogDigest())}});
  const api::ViewContext context =
      contextOf({}, {.externalHealth = *health::ExternalHealthTracker({}).update({healthSamples}, {}, kNow)});
  for (const char* name : {"health", "utilization"}) requireView(name, {}, api::backendOf(context));
}

void requireAnswer(const api::Answer& answer) {
  requirePlain(answer.render(api::Format::Table));
  require(answer.render(api::Format::Json) == toJsonText(api::treeOf(answer.write), 2) + '\n',
          "a view's streamed JSON is that of its tree");
}

void requireView(std::string_view name, const Labels& arguments, const api::Backend& backend) {
  const auto answer = api::ask(api::viewNamed(name), arguments, api::permitAll, backend);
  require(answer.has_value(), "a view answers");
  requireAnswer(*answer);
}

void requireViews(const api::ViewContext& context) {
  for (const api::View& view : api::allViews()) {
    if (!view.example.empty() && !view.readsHistory({}) &&
        std::ranges::none_of(view.parameters, &api::Parameter::isRequired))
      requireView(view.name, {}, api::backendOf(context));
  }
}

void requireMetrics(const ledger::Ledger& ledger) {
  MetricsText metrics;
  api::writeNodeMetrics(ledger.nodes, metrics, metrics);
  api::writeFleetMetrics(ledger, api::ScrapeAccess::Granted, metrics);
  api::writeCompatMetrics(ledger.nodes, {true, true, true}, metrics);
  const std::string text = metrics.take();
  std::set<std::string_view> series;
  for (const auto line : split(text, "\n")) {
    if (line.starts_with('#')) continue;
    if (!series.insert(line.substr(0, line.rfind(' '))).second)
      throw std::logic_error("no series is there twice, but " + printable(line, 300));
    if (!isDigit(line[line.rfind(' ') + 1]) || printable(line) != line)
      throw std::logic_error("a sample is plain text and a number from 0, not " + printable(line, 300));
  }
}

void requireLabels(const NodeState& state, const LabelInputs& inputs, const akash::LabelSettings& settings) {
  labels::Labeller labeller;
  const Node& node = *state.node;
  const labels::Plan plan = labeller.plan(state, inputs, settings);
  const NodePatch patch = labels::patchFor(plan, node, plan.changes);
  for (const auto& [key, value] : patch.labels)
    require(!value || !labelSyntaxError(key, *value), "a label that is written is valid");
  for (const auto& [key, value] : patch.annotations)
    require(!value || !labelSyntaxError(key, ""), "an annotation that is written has a valid key");
  if (const auto record = patch.annotations.find(std::string(labels::kOwnedAnnotation));
      record != patch.annotations.end() && record->second) {
    const Node after{.annotations = {{record->first, *record->second}}};
    const labels::Owned owned = labels::readOwned(after);
    require(owned != labels::Owned(), "a record of ownership can be read");
    for (const auto& [key, item] : plan.wanted[labels::Field::Label])
      require(item.claim != labels::Ownership::Own || owned[labels::Field::Label].contains(key),
              "an own label is owned");
  }
  requirePlain(api::labelsAnswer(plan, node).text(api::Format::Table));
  std::vector<labels::Problem> problems;
  require(labeller.memberships(state, inputs, settings, problems).size() == inputs.groups.size(),
          "each group has a verdict");
}

api::ViewContext contextOf(const std::vector<Object>& objects, const cluster::SnapshotExtras& extras) {
  static const auto settings = std::make_shared<const akash::Settings>();
  FleetStore store;
  for (const Object& object : objects) store.put(object);
  store.setCephUsage(extras.ceph);
  store.setExternalHealth(std::make_shared<const ExternalHealthIndex>(extras.externalHealth));
  return {store.fleet(), settings, "input", kNow};
}

const api::ViewContext& sampleContext() {
  static const api::ViewContext context =
      contextOf(sources::parseSavedObjects(readSeed("objects/cluster.yaml")).value().objects);
  return context;
}

akash::LabelSettings allFamilies() {
  static const akash::LabelSettings settings = [] {
    akash::LabelSettings all{{.families = {true, true, true, true}, .enableTaints = true}};
    all.explain = true;
    return all;
  }();
  return settings;
}

}  // namespace gpumuster::fuzz
