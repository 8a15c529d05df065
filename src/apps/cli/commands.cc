#include "apps/cli/commands.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "apps/common/process.h"
#include "base/text.h"
#include "labels/labeller.h"
#include "views/node_feature.h"
#include "views/scan.h"
#include "views/status.h"
#include "views/why.h"
#include "views/why_pod.h"

namespace gpumuster::apps {
namespace {

// One line on a terminal, rewritten as a long list comes in and erased at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const std::string& what, std::size_t count) {
    if (isatty(STDERR_FILENO) != 1) return;
    shown_ = true;
    // The cursor goes back to the start, so that a warning overwrites the line.
    std::fputs(fmt::format("\x1b[KReading {}: {}\r", what, count).c_str(), stderr);
  }

 private:
  bool shown_ = false;
};

Result<views::Picture> takePicture(const sources::SourceOptions& options, const labels::Settings& settings,
                                   const sources::Scope& scope = {}) {
  const sources::Selection selection = TRY(sources::selectSources(options));
  const auto fleet = TRY(readFleetShowingProgress(selection, options.scan, scope));
  return views::Picture{fleet, settings.akash, selection.description, systemClock().wallTime()};
}

Error noSuchNode(const std::string& name, const views::Picture& picture) {
  return unavailable("there is no node {} in {}; see 'gpumuster nodes'", name, picture.source);
}

// This machine as a node, with any saved rules and settings that bear on it.
struct Scan {
  labels::Settings settings;
  views::Picture picture;
  Shared<NodeState> machine;
};

Result<Scan> scanMachine(const Inputs& inputs) {
  Scan scan{TRY(loadLabelSettings(inputs))};
  sources::SourceOptions options{.files = inputs.sources.files, .local = true, .scan = inputs.sources.scan};
  options.scan.nfdConfigs = inputs.settings.nfdConfigs;
  scan.picture = TRY(takePicture(options, scan.settings));
  const std::string name = host::machineName(host::HostRoot(options.scan.root));
  scan.machine =
      *std::ranges::find(scan.picture.fleet->nodes, name, [](const auto& state) { return state->node->name; });
  if (scan.machine->report() == nullptr) return invalid("--from holds another report for {}", name);
  return scan;
}

}  // namespace

Result<Shared<Fleet>> readFleetShowingProgress(const sources::Selection& selection, const host::ScanOptions& scan,
                                               const sources::Scope& scope) {
  ProgressLine progress;
  return sources::readFleetOnce(selection, scan, scope,
                                [&](const auto& what, auto count) { progress.show(what, count); });
}

Result<labels::Settings> loadLabelSettings(const Inputs& inputs) {
  sources::SettingsLoader loader(inputs.settings, nullptr);
  TRY(loader.loadFiles());
  TRY(loader.downloadCatalog({}));
  return labels::Settings{inputs.labels, loader.current(), loader.currentNfd()};
}

Result<> runView(views::Renderer render, views::Format format, const views::Query& query, const Inputs& inputs) {
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  sources::Scope scope;
  if (render == views::renderStatus)
    scope.cephClusters = [&](const auto& classes) { return akash::offeredCephClusters(classes, *settings.akash); };
  views::Picture picture = TRY(takePicture(inputs.sources, settings, scope));
  const auto isAsked = [&](const auto& state) { return query.takesNode(state->node->name); };
  if (!query.node.empty() && std::ranges::none_of(picture.fleet->nodes, isAsked))
    return noSuchNode(query.node, picture);
  picture.query = query;
  return print(render(picture, format));
}

Result<> runScan(views::Format format, const Inputs& inputs) {
  const Scan scan = TRY(scanMachine(inputs));
  return print(views::renderScan(scan.machine, scan.picture, format));
}

Result<> runScanForLabels(const Inputs& inputs) {
  const Scan scan = TRY(scanMachine(inputs));
  const labels::Plan plan = labels::Labeller().plan(*scan.machine, *scan.picture.fleet->labelInputs, scan.settings);
  for (const auto& problem : plan.wanted.problems) log::warning("{}", problem.message);
  if (const std::string* doubt = plan.wanted.whyUnsure("gfd/platform"))
    log::warning("GPU labels may be missing: {}", *doubt);
  return print(views::renderLabelLines(plan.wanted));
}

Result<> runScanForNodeFeature(const Inputs& inputs) {
  const Scan scan = TRY(scanMachine(inputs));
  const labels::WorkerOutput output = TRY(labels::Labeller().workerOutput(*scan.machine, scan.settings));
  return print(views::renderNodeFeature(scan.machine->node->name, output));
}

Result<> runWhyPod(const std::string& name, views::Format format, const Inputs& inputs) {
  const auto [namespaceName, pod] = cut(name, "/");
  if (!isDnsSubdomain(namespaceName) || !isDnsSubdomain(pod))
    return invalid("'{}' is not NAMESPACE/POD; see 'gpumuster pods'", name);
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  const views::Picture picture = TRY(takePicture(inputs.sources, settings));
  const auto supply = [&] {
    return std::make_shared<const fit::Supply>(
        fit::supplyOf(*picture.fleet, *picture.settings, nullptr, nullptr, picture.ledger()));
  };
  return print(TRY(views::renderWhyPod(name, picture, supply, format)));
}

Result<> runWhy(const std::string& node, const std::string& label, views::Format format, const Inputs& inputs) {
  if (!isDnsSubdomain(node)) return invalid("'{}' cannot name a Node; see 'gpumuster nodes'", node);
  labels::Settings settings = TRY(loadLabelSettings(inputs));
  settings.explain = true;
  sources::Scope scope{settings.families.neededKinds(), settings.pluginConfigMap, node, nullptr, false};
  scope.kinds.insert(scope.kinds.begin(), {ObjectKind::Node, ObjectKind::Report, ObjectKind::StorageClass});
  sources::SourceOptions options = inputs.sources;
  options.scan.nfdConfigs = inputs.settings.nfdConfigs;
  options.needsPods = false;
  const views::Picture picture = TRY(takePicture(options, settings, scope));

  const auto& nodes = picture.fleet->nodes;
  const auto found = std::ranges::find(nodes, node, [](const auto& state) { return state->node->name; });
  if (found == nodes.end()) return noSuchNode(node, picture);
  const Node& subject = *(*found)->node;
  // Then the controller has them enabled, whatever flags were given here.
  if (!labels::readOwned(subject)[labels::Field::Taint].empty()) settings.enableTaints = true;
  const labels::Plan plan = labels::Labeller().plan(**found, *picture.fleet->labelInputs, settings);
  if (label.empty())
    return print(views::renderWhyNode(node, labels::explainAll(plan, subject), plan.wanted.problems, format));
  return print(
      views::renderWhyLabel(node, labels::explainLabel(plan, subject, std::string(cut(label, "=").first)), format));
}

}  // namespace gpumuster::apps
