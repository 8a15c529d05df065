#include "apps/cli/audit_commands.h"

#include <algorithm>
#include <filesystem>

#include "akash/capacity.h"
#include "apps/common/process.h"
#include "audit/takeover.h"
#include "base/gzip.h"
#include "base/log.h"
#include "base/outputs.h"
#include "base/text.h"
#include "sources/saved_files.h"
#include "views/audit.h"

namespace gpumuster::apps {
namespace {

sources::Scope scopeWithLabelInputs(const labels::Settings& settings) {
  sources::Scope scope{.pluginConfigMap = settings.pluginConfigMap, .withPluginConfig = settings.families.gfd};
  std::ranges::copy(settings.families.neededKinds(), std::back_inserter(scope.kinds));
  scope.kinds.push_back(ObjectKind::DaemonSet);
  return scope;
}

Result<> reserveSnapshotFile(const std::string& path, const std::string& neighbour) {
  constexpr const char* kSeveral = "to read several files, give each its own --from, or name their folder";
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (status.st_size > 0) {
    const auto isSnapshot = sources::isSnapshotFile(path);
    if (!isSnapshot) return isSnapshot.error().in("will not replace " + path).withAdvice("save with -o NEW-FILE");
    if (!*isSnapshot)
      return invalid("will not replace {}, which is not a snapshot and may be an input; save with -o NEW-FILE; {}",
                     path, kSeveral);
    if (std::error_code unknown; neighbour != "-" && std::filesystem::is_regular_file(neighbour, unknown) &&
                                 !std::filesystem::equivalent(neighbour, path, unknown))
      return invalid("will not replace {0}, which may be meant as an input like {1}; to replace it, write -o {0}; {2}",
                     path, neighbour, kSeveral);
  }
  reserveOutput(status, fmt::format("will not replace {}, which is also an input; save with -o NEW-FILE, outside "
                                    "any --from folder",
                                    path));
  return {};
}

}  // namespace

Result<Verdict> runAudit(const sources::OpinionOptions& options, views::Format format, const views::Query& query,
                         const Inputs& inputs) {
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  sources::SourceOptions sourceOptions = inputs.sources;
  sourceOptions.takesInventory = sourceOptions.needsPods = true;
  sources::Selection selection = TRY(sources::selectSources(sourceOptions));
  const auto opinions = std::make_shared<const audit::Opinions>(TRY(sources::gatherOpinions(options, selection)));
  sources::Scope scope;
  scope.cephClusters = [&](const auto& classes) { return akash::offeredCephClusters(classes, *settings.akash); };
  const auto fleet = TRY(readFleetShowingProgress(selection, sourceOptions.scan, scope));
  views::Picture whole{fleet, settings.akash, selection.description, selection.now()};
  whole.opinions = opinions;
  const audit::Report report = views::auditOf(TRY(serve::narrowed(std::move(whole), query)));
  TRY(print(views::renderAuditReport(report, selection.description, format)));
  return answerTo(report.verdict);
}

Result<Verdict> runTakeoverAudit(views::Format format, const views::Query& query, const Inputs& inputs) {
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  sources::SourceOptions options = inputs.sources;
  options.scan.nfdConfigs = inputs.settings.nfdConfigs;
  const sources::Selection selection = TRY(sources::selectSources(options));
  const auto fleet = TRY(readFleetShowingProgress(selection, options.scan, scopeWithLabelInputs(settings)));
  if (!query.node.empty() && !fleet->node(query.node)) return sources::noSuchNode(query.node, selection.description);
  const audit::Report report = audit::auditTakeover(*fleet, settings, query.node);
  TRY(print(views::renderAuditReport(report, selection.description, format)));
  return answerTo(report.verdict);
}

Result<Verdict> runSnapshot(const std::string& path, const std::string& neighbour, const Inputs& inputs) {
  if (path != "-") TRY(reserveSnapshotFile(path, neighbour));
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  sources::Recorder recorder;
  sources::SourceOptions options = inputs.sources;
  options.recorder = &recorder;
  const sources::Selection selection = TRY(sources::selectSources(options));
  sources::Scope scope = scopeWithLabelInputs(settings);
  scope.cephClusters = [](const std::vector<Shared<StorageClass>>& classes) {
    Names clusters;
    for (const auto& one : classes) {
      if (akash::isCeph(*one)) clusters.insert(one->cephCluster);
    }
    return clusters;
  };
  const auto fleet = TRY(readFleetShowingProgress(selection, options.scan, scope));
  const std::string text = recorder.snapshot(*fleet, selection.description, selection.now());
  TRY(path == "-" ? print(text) : replaceFile(path, path.ends_with(".gz") ? gzip(text) : text));
  if (path != "-") log::info("saved {} to {}", counted(std::ssize(fleet->nodes), "node"), path);
  for (const auto& [name, scrape] : selection.schedulerScrapes)
    log::warning("the scheduler's gauges in {} are not saved; give them to 'audit --metrics'", name);
  for (const Unchecked& server : fleet->witnesses->unread) log::warning("{}", server.reason);
  return fleet->witnesses->unread.empty() ? Verdict(true) : Verdict();
}

}  // namespace gpumuster::apps
