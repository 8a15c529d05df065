#include "invariants.h"

#include <set>

#include "base/json.h"
#include "base/text.h"
#include "health/diagnosis.h"
#include "inputs.h"
#include "labels/explanation.h"
#include "labels/records.h"
#include "model/fleet_store.h"
#include "model/report_json.h"
#include "serve/ledger_metrics.h"
#include "sources/saved_files.h"
#include "triage/hearing.h"
#include "views/fleet_views.h"
#include "views/health.h"
#include "views/why.h"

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

void requireJudged(const std::vector<Testimony>& testimonies) {
  for (const Testimony& one : testimonies)
    requireStorable(
        {.health = HealthSection{health::diagnose({&one, 1}, {}, {}, kNow), one.log.value_or(LogDigest())}});
  const views::Picture picture = pictureOf({}, {.witnesses = *triage::Hearing({}).hear({testimonies}, {}, kNow)});
  for (const auto render : {views::renderHealth, views::renderUtilization}) {
    requirePlain(render(picture, views::Format::Table));
    require(Json::accept(render(picture, views::Format::Json)), "a view is JSON");
  }
}

void requireViews(const views::Picture& picture) {
  for (const auto& view : views::fleetViews()) {
    requirePlain(view.render(picture, views::Format::Table));
    require(Json::accept(view.render(picture, views::Format::Json)), "a view is JSON");
  }
}

void requireMetrics(const ledger::Ledger& ledger) {
  MetricsText metrics;
  serve::writeNodeMetrics(ledger.nodes, metrics, metrics);
  serve::writeFleetMetrics(ledger, serve::ScrapeAccess::Granted, metrics);
  serve::writeCompatMetrics(ledger.nodes, {true, true, true}, metrics);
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

void requireLabels(const NodeState& state, const LabelInputs& inputs, const labels::Settings& settings) {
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
      require(item.claim != labels::Claim::Own || owned[labels::Field::Label].contains(key), "an own label is owned");
  }
  requirePlain(
      views::renderWhyNode(node.name, labels::explainAll(plan, node), plan.wanted.problems, views::Format::Table));
  std::vector<labels::Problem> problems;
  require(labeller.memberships(state, inputs, settings, problems).size() == inputs.groups.size(),
          "each group has a verdict");
}

views::Picture pictureOf(const std::vector<Object>& objects, const sources::SnapshotExtras& extras) {
  static const auto settings = std::make_shared<const akash::Settings>();
  FleetStore store;
  for (const Object& object : objects) store.put(object);
  store.setCephUsage(extras.ceph);
  store.setWitnesses(std::make_shared<const Witnesses>(extras.witnesses));
  return {store.fleet(), settings, "input", kNow};
}

const views::Picture& samplePicture() {
  static const views::Picture picture =
      pictureOf(sources::parseSavedObjects(readSeed("objects/cluster.yaml")).value().objects);
  return picture;
}

labels::Settings allFamilies() {
  static const labels::Settings settings = [] {
    labels::Settings all{{.families = {true, true, true, true}, .enableTaints = true}};
    all.explain = true;
    return all;
  }();
  return settings;
}

}  // namespace gpumuster::fuzz
