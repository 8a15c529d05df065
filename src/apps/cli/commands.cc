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
  return views::Picture{fleet, settings.akash, selection.description, selection.now()};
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

class FreshReader {
 public:
  explicit FreshReader(Inputs inputs) : inputs_(std::move(inputs)) {
    inputs_.sources.scan.nfdConfigs = inputs_.settings.nfdConfigs;
  }

  Result<const sources::Selection*> selection() {
    const std::scoped_lock lock(mutex_);
    if (selection_) return &*selection_;
    settings_ = TRY(loadLabelSettings(inputs_));
    return &selection_.emplace(TRY(sources::selectSources(inputs_.sources)));
  }

  Result<views::Picture> picture(const std::string& node) {
    const sources::Selection& selected = *TRY(selection());
    const auto fleet =
        TRY(sources::readFleetOnce(selected, inputs_.sources.scan, {.node = node}, [](const auto&, auto) {}));
    return views::Picture{fleet, settings_.akash, selected.description, selected.now()};
  }

  Result<serve::NodeExplanation> explainNode(const std::string& node) {
    const sources::Selection& selected = *TRY(selection());
    return serve::NodeExplanation::of(node, selected, inputs_.sources.scan, settings_);
  }

 private:
  Inputs inputs_;
  std::mutex mutex_;
  std::optional<sources::Selection> selection_;
  labels::Settings settings_;
};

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

Verdict answerTo(triage::Verdict verdict) {
  return verdict == triage::Verdict::Unknown ? Verdict() : verdict != triage::Verdict::Failed;
}

Result<Verdict> runView(const views::FleetView& view, views::Format format, const views::Query& query,
                        const Inputs& inputs) {
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  sources::Scope scope;
  if (view.render == views::renderStatus)
    scope.cephClusters = [&](const auto& classes) { return akash::offeredCephClusters(classes, *settings.akash); };
  views::Picture whole = TRY(takePicture(inputs.sources, settings, scope));
  const views::Picture picture = TRY(serve::narrowed(std::move(whole), query));
  TRY(print(view.render(picture, format)));
  if (view.judge != nullptr) return answerTo(view.judge(picture));
  for (const Unchecked& server : picture.fleet->witnesses->unread) log::warning("{}", server.reason);
  return picture.fleet->witnesses->unread.empty() ? Verdict(true) : Verdict();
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
  Inputs ofLabels = inputs;
  ofLabels.sources.needsPods = false;
  return print(TRY(freshBackend(ofLabels).explainNode(node)).render(label, format));
}

Result<Verdict> runInspect(const sources::PodChoice& choice, views::Format format, const Inputs& inputs) {
  const auto inspection = TRY(serve::PodInspection::of(choice, freshBackend(inputs), {}));
  TRY(print(inspection.render(format)));
  return answerTo(inspection.verdict());
}

serve::Backend freshBackend(const Inputs& inputs) {
  const auto reader = std::make_shared<FreshReader>(inputs);
  return {[reader](const std::string& node) { return reader->picture(node); },
          [reader](const std::string& node) { return reader->explainNode(node); },
          [reader](const auto& choice, const auto& stop) -> Result<triage::PodSight> {
            return serve::probeIn(*TRY(reader->selection()), choice, stop);
          }};
}

}  // namespace gpumuster::apps
