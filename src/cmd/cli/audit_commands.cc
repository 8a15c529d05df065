#include "cmd/cli/audit_commands.h"

#include <algorithm>
#include <filesystem>

#include "akash/audit.h"
#include "akash/capacity.h"
#include "api/views/audit.h"
#include "audit/takeover.h"
#include "base/gzip.h"
#include "base/log.h"
#include "base/outputs.h"
#include "base/text.h"
#include "cmd/common/process.h"
#include "sources/object_documents.h"

namespace gpumuster::cmd {
namespace {

sources::Scope scopeWithLabelInputs(const akash::LabelSettings& settings) {
  sources::Scope scope{.pluginConfigMap = settings.pluginConfigMap, .withPluginConfig = settings.families.gfd};
  std::ranges::copy(settings.families.neededKinds(), std::back_inserter(scope.kinds));
  scope.kinds.push_back(kindOf<DaemonSet>());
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

Result<api::Answer> auditTakeover(const std::string& node, const Inputs& inputs) {
  const akash::LabelSettings settings = TRY(loadLabelSettings(inputs));
  sources::SourceOptions options = inputs.sources;
  options.scan.nfdConfigs = inputs.settings.nfdConfigs;
  const sources::DataSources dataSources = TRY(sources::selectSources(options));
  const auto fleet = TRY(readFleetShowingProgress(dataSources, options.scan, scopeWithLabelInputs(settings)));
  if (!node.empty() && !fleet->node(node)) return sources::noSuchNode(node, dataSources.description);
  audit::Report report = audit::auditTakeover(*fleet, settings, node);
  if (settings.families.akash) {
    akash::addInterconnectFindings(*fleet, *settings.akash(), report, node);
    report.conclude();
  }
  return api::auditAnswer(report, dataSources.description);
}

}  // namespace

Result<YesNo> runTakeoverAudit(const Presentation& presentation, const Labels& arguments, const Targets& targets) {
  const std::string node(labelValue(arguments, arguments.contains("name") ? "name" : "node"));
  if (arguments.size() > (node.empty() ? 0 : 1) || contains(node, ","))
    return invalid("--takeover can be narrowed to one node, and in no other way");
  const auto local = [&](const Inputs& inputs) -> Asker {
    return [&node, own = forHealth(inputs)](const auto&, const auto&, const auto&) { return auditTakeover(node, own); };
  };
  return printAndJudge(TRY(askerFor(targets, local)(api::viewNamed("audit"), {}, {})), presentation);
}

Result<YesNo> runSnapshot(const std::string& path, const std::string& neighbour, const Inputs& inputs) {
  if (path != "-") TRY(reserveSnapshotFile(path, neighbour));
  const akash::LabelSettings settings = TRY(loadLabelSettings(inputs));
  cluster::Recorder recorder;
  sources::SourceOptions options = inputs.sources;
  options.recorder = &recorder;
  const sources::DataSources dataSources = TRY(sources::selectSources(options));
  sources::Scope scope = scopeWithLabelInputs(settings);
  scope.withJobs = scope.withRepairs = true;
  scope.cephClusters = [](const std::vector<Shared<StorageClass>>& classes) {
    Names clusters;
    for (const auto& one : classes) {
      if (akash::isCeph(*one)) clusters.insert(one->cephCluster);
    }
    return clusters;
  };
  const auto fleet = TRY(readFleetShowingProgress(dataSources, options.scan, scope));
  const std::string text = recorder.snapshot(*fleet, dataSources.description, dataSources.now());
  TRY(path == "-" ? print(text) : replaceFile(path, path.ends_with(".gz") ? gzip(text) : text));
  if (path != "-") log::info("saved {} to {}", counted(std::ssize(fleet->nodes), "node"), path);
  for (const auto& [name, scrape] : dataSources.schedulerScrapes)
    log::warning("the scheduler's gauges in {} are not saved; give them to 'audit --metrics'", name);
  return warnUnlessWhole(*fleet) ? YesNo(true) : YesNo();
}

}  // namespace gpumuster::cmd
