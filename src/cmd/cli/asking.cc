#include "cmd/cli/asking.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <thread>

#include "akash/storage.h"
#include "api/several_clusters.h"
#include "cluster/forbidden_kinds.h"
#include "cmd/cli/via_server.h"
#include "sources/input_files.h"
#include "sources/one_namespace.h"

namespace gpumuster::cmd {
namespace {

// One line on a terminal, rewritten as a long list comes in and erased at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const std::string& what, std::size_t count, std::string_view unit = "") {
    if (isatty(STDERR_FILENO) != 1) return;
    shown_ = true;
    // The cursor goes back to the start, so that a warning overwrites the line.
    std::fputs(fmt::format("\x1b[KReading {}: {}{}\r", what, count, unit).c_str(), stderr);
  }

 private:
  bool shown_ = false;
};

class Reader {
 public:
  Reader(Inputs inputs, ReadingOptions options) : inputs_(std::move(inputs)), options_(options) {
    inputs_.sources.scan.nfdConfigs = inputs_.settings.nfdConfigs;
    if (options.counts != nullptr) inputs_.sources.takesInventory = inputs_.sources.needsPods = true;
  }

  Result<api::Answer> ask(const api::View& view, const Labels& arguments, const std::stop_token& stop) {
    bool isWhole = true;
    ProgressLine progress;
    api::Backend backend{[&](const std::string& node) -> Result<api::ViewContext> {
                           if (view.readsHistory(arguments)) return readForHistory(arguments, progress);
                           api::ViewContext context = TRY(read(view, node));
                           isWhole = view.hasVerdict || !options_.isInteractive ||
                                     warnUnlessWhole(*context.fleet, !inputs_.sources.isOfHealth);
                           return context;
                         },
                         [&](const std::string& node) -> Result<api::NodeExplanation> {
                           const auto selected = TRY(dataSources());
                           return api::NodeExplanation::of(node, *selected, inputs_.sources.scan, settings_);
                         },
                         [&](const auto& choice, const auto& probing) -> Result<health::PodProbeResult> {
                           return api::probeIn(*TRY(dataSources()), choice, probing);
                         }};
    if (!inputs_.needsAllNamespaces && view.permission != api::Permission::ExecInPod)
      backend.namespaceContext = [&](const std::string& named) { return readNamespace(named); };
    api::Answer answer = TRY(api::ask(view, arguments, api::permitAll, backend, stop));
    if (!isWhole && view.route.empty()) answer.verdict = health::Verdict::Unknown;
    return answer;
  }

 private:
  Result<Shared<sources::DataSources>> dataSources() {
    const std::scoped_lock lock(mutex_);
    if (!dataSources_) {
      settings_ = TRY(loadLabelSettings(inputs_));
      sources::DataSources selected = TRY(sources::selectSources(inputs_.sources));
      if (options_.counts != nullptr)
        counts_ = std::make_shared<const sources::ExternalCounts>(
            TRY(sources::readExternalCounts(*options_.counts, selected)));
      dataSources_ = std::make_shared<const sources::DataSources>(std::move(selected));
    } else if (sources::stampOf(inputs_.sources.files) != dataSources_->filesStamp) {
      dataSources_ = std::make_shared<const sources::DataSources>(TRY(sources::withFilesReadAgain(*dataSources_)));
    }
    return dataSources_;
  }

  Result<api::ViewContext> read(const api::View& view, const std::string& node) {
    const auto selected = TRY(dataSources());
    sources::Scope scope{
        .node = node, .mayLackCluster = view.isOfHealth, .withJobs = view.needsJobs, .withRepairs = view.needsRepairs};
    if (view.needsCeph)
      scope.cephClusters = [&](const auto& classes) { return akash::offeredCephClusters(classes, *settings_.akash()); };
    const auto fleet = TRY(options_.isInteractive ? readFleetShowingProgress(*selected, inputs_.sources.scan, scope)
                                                  : sources::readFleetOnce(*selected, inputs_.sources.scan, scope,
                                                                           [](const auto&, auto) {}));
    api::ViewContext context = api::contextOf(fleet, settings_.akash(), *selected);
    context.externalCounts = counts_;
    return context;
  }

  // The cluster is needed only for the labels that it has now.
  Result<api::ViewContext> readForHistory(const Labels& arguments, ProgressLine& progress) {
    const auto selected = TRY(dataSources());
    sources::Scope scope{.kinds = {}, .withLedger = false, .mayLackCluster = true};
    if (!labelValue(arguments, "selector").empty()) scope.kinds.push_back(kindOf<Node>());
    if (!labelValue(arguments, "label").empty() || labelValue(arguments, "by").starts_with("label:"))
      scope.kinds.push_back(kindOf<Namespace>());
    const auto fleet = TRY(sources::readFleetOnce(*selected, inputs_.sources.scan, scope, [](const auto&, auto) {}));
    api::ViewContext context = api::contextOf(fleet, settings_.akash(), *selected);
    if (options_.isInteractive)
      context.onProgress = [&](double done) { progress.show("history", static_cast<std::size_t>(done * 100), "%"); };
    return context;
  }

  Result<api::ViewContext> readNamespace(const std::string& named) {
    const auto selected = TRY(dataSources());
    const std::string name = named.empty() ? TRY(selected->cluster->defaultNamespace()) : named;
    const auto fleet = TRY(sources::readOneNamespace(*selected->cluster, name));
    return api::contextOf(fleet, settings_.akash(), *selected);
  }

  Inputs inputs_;
  const ReadingOptions options_;
  std::mutex mutex_;
  Shared<sources::DataSources> dataSources_;
  akash::LabelSettings settings_;
  Shared<sources::ExternalCounts> counts_ = std::make_shared<const sources::ExternalCounts>();
};

using NamedAskers = std::vector<std::pair<std::string, Asker>>;

Result<api::Answer> askSideBySide(const NamedAskers& askers, const api::View& view, const Labels& arguments,
                                  const std::stop_token& stop) {
  // Each that cannot be reached holds one of them until its timeout.
  constexpr std::size_t kMostAtOnce = 32;
  const Labels forEach = api::argumentsForEach(view, arguments);
  std::vector<api::ClusterAnswer> answers(askers.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t at = next++; at < askers.size(); at = next++)
      answers[at] = {askers[at].first, askers[at].second(view, forEach, stop)};
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(askers.size(), kMostAtOnce)) threads.emplace_back(work);
  }
  return api::joined(view, arguments, std::move(answers));
}

}  // namespace

Asker readingAsker(const Inputs& inputs, ReadingOptions options) {
  return std::bind_front(&Reader::ask, std::make_shared<Reader>(inputs, options));
}

Asker askerFor(const Targets& targets, const std::function<Asker(const Inputs&)>& local) {
  NamedAskers askers;
  for (const Inputs& one : targets.each)
    askers.emplace_back(one.sources.context, one.via.isNamed() ? serverAsker(one) : local(one));
  return targets.areSeveral ? Asker(std::bind_front(askSideBySide, std::move(askers))) : askers.front().second;
}

Inputs forHealth(Inputs inputs) {
  inputs.sources.isOfHealth = true;
  inputs.sources.needsPods = false;
  if (inputs.sources.prometheus.url.empty()) inputs.sources.prometheus.url = sources::kFindPrometheus;
  return inputs;
}

Result<Shared<Fleet>> readFleetShowingProgress(const sources::DataSources& dataSources, const node::ScanOptions& scan,
                                               const sources::Scope& scope) {
  ProgressLine progress;
  return sources::readFleetOnce(dataSources, scan, scope,
                                [&](const auto& what, auto count) { progress.show(what, count); });
}

Result<akash::LabelSettings> loadLabelSettings(const Inputs& inputs) {
  sources::SettingsLoader loader(inputs.settings, nullptr);
  TRY(loader.loadFiles());
  TRY(loader.downloadCatalog({}));
  return akash::LabelSettings{inputs.labels, loader.current(), loader.currentNfd()};
}

bool warnUnlessWhole(const Fleet& fleet, bool wereFilesNamed) {
  bool isWhole = true;
  for (const Unchecked& source : fleet.externalHealth->unread) {
    if (source.check == cluster::kPermissionCheck) continue;
    if (source.check != "files" || !wereFilesNamed) log::warning("{}", source.reason);
    isWhole = false;
  }
  return isWhole;
}

}  // namespace gpumuster::cmd
