#include "apps/cli/deployments.h"

#include <algorithm>
#include <cstdio>

#include "akash/capacity.h"
#include "apps/common/process.h"
#include "base/files.h"
#include "base/text.h"
#include "sdl/wire.h"
#include "sources/workload_file.h"
#include "views/diagnostics.h"
#include "views/fit.h"
#include "views/view.h"

namespace gpumuster::apps {
namespace {

using views::Format;

std::string shownName(const std::string& path) { return path == "-" ? "standard input" : path; }

void logDiagnostics(const sdl::Diagnostics& diagnostics, const std::string& path) {
  std::fputs(views::diagnosticsText(diagnostics, shownName(path)).c_str(), stderr);
}

// The file's text, and the options with any groups that it is to be checked against.
struct DeploymentInput {
  std::string text;
  std::unique_ptr<sdl::Deployment> groups;
  sdl::Options options;
};

Result<DeploymentInput> readInput(const DeploymentFlags& flags) {
  DeploymentInput input{TRY(readSavedText(flags.file)), nullptr, flags.reading};
  if (flags.groupsFile.empty()) return input;
  sdl::Outcome outcome = sdl::parse(TRY(readSavedText(flags.groupsFile)), flags.reading);
  logDiagnostics(outcome.diagnostics, flags.groupsFile);
  if (!outcome.deployment) return invalid("--groups: {} is not a valid list of groups", shownName(flags.groupsFile));
  input.groups = std::make_unique<sdl::Deployment>(std::move(*outcome.deployment));
  input.options.groups = input.groups.get();
  return input;
}

// Null if it is not valid; the reasons are logged.
Result<std::optional<sdl::Deployment>> readDeployment(const DeploymentFlags& flags, bool needsManifest) {
  const DeploymentInput input = TRY(readInput(flags));
  sdl::Outcome outcome = sdl::parse(input.text, input.options);
  logDiagnostics(outcome.diagnostics, flags.file);
  if (outcome.deployment && needsManifest && !outcome.deployment->hasManifest) {
    return invalid("{} holds groups, which name no images or services; give the SDL or the manifest",
                   shownName(flags.file));
  }
  return std::move(outcome.deployment);
}

struct Judgement {
  fit::Answer answer;
  std::string source;
};

Result<Judgement> judge(const fit::Workload& workload, const DeploymentFlags& flags, const Inputs& inputs) {
  if (flags.file == "-" && isAmong(inputs.sources.files, "-"))
    return invalid("standard input cannot be both the file and --from");
  const labels::Settings settings = TRY(loadLabelSettings(inputs));
  sources::SourceOptions options = inputs.sources;
  options.takesInventory = true;
  const sources::Selection selection = TRY(sources::selectSources(options));

  // Ceph is asked only about classes that are claimed.
  sources::Scope scope;
  scope.cephClusters = [&](const std::vector<Shared<StorageClass>>& classes) {
    Names clusters;
    for (const auto& demand : workload.demands) {
      for (const auto& claim : demand.claims) {
        for (const auto& one : classes) {
          if (akash::isCeph(*one) && (claim.storageClass.empty() ? one->isDefault : one->name == claim.storageClass))
            clusters.insert(one->cephCluster);
        }
      }
    }
    return clusters;
  };
  const auto fleet = TRY(readFleetShowingProgress(selection, options.scan, scope));
  const fit::Supply supply =
      fit::supplyOf(*fleet, *settings.akash, selection.inventory ? &*selection.inventory : nullptr);
  return Judgement{fit::decide(workload, supply, flags.request), selection.description};
}

// Affinity names nodes, and not how many replicas go to each.
void warnOfCrowding(const std::vector<fit::Placement>& placements) {
  std::map<std::string_view, int> servicesOnNode;
  std::map<std::pair<std::string_view, std::string_view>, int> nodesOfService;
  for (const auto& one : placements) {
    ++servicesOnNode[one.node];
    ++nodesOfService[{one.group, one.service}];
  }
  for (const auto& one : placements) {
    if (servicesOnNode[one.node] == 1 || nodesOfService[{one.group, one.service}] == 1) continue;
    return log::warning(
        "{} spans several nodes and shares {}; if the scheduler puts more than {} of it there, another service may not "
        "fit: apply it last, or use --steer prefer",
        one.service, one.node, one.count);
  }
}

// Undecided, it still steers if only unknown things stand in the way of a placement.
Result<Verdict> steer(const sdl::Deployment& deployment, const DeploymentFlags& flags, const Inputs& inputs,
                      sdl::RenderOptions& options) {
  const fit::Workload workload = fit::workloadOf(deployment);
  const auto [answer, source] = TRY(judge(workload, flags, inputs));
  if (answer.placements.empty()) {
    std::fputs(views::renderFit(answer, {}, source, Format::Table).c_str(), stderr);
    log::info("nothing was rendered; without a source, the objects come with no placement");
    return answer.fits;
  }
  for (const auto& reason : answer.reasons) log::warning("it may not fit: {}", reason.summary);
  for (const auto& unchecked : answer.unchecked) {
    if (std::ranges::find(workload.unchecked, unchecked) == workload.unchecked.end())
      log::warning("{}", unchecked.reason);
  }
  for (const auto& placement : answer.placements) {
    sdl::Steering& steering = options.steering[{placement.group, placement.service}];
    steering.nodes.push_back(placement.node);
    steering.gpu = placement.gpu;
  }
  warnOfCrowding(answer.placements);
  return Verdict(true);
}

}  // namespace

Result<Verdict> runSdlCheck(const DeploymentFlags& flags, Format format) {
  const DeploymentInput input = TRY(readInput(flags));
  const sdl::Outcome outcome = sdl::parse(input.text, input.options);
  const bool showsVersion = views::isDocument(format) && outcome.deployment && outcome.deployment->hasManifest;
  const std::string version = showsVersion ? sdl::versionOf(*outcome.deployment, flags.reading.dialect) : "";
  TRY(print(views::renderCheck(outcome.diagnostics, shownName(flags.file), version, format)));
  return Verdict(outcome.deployment.has_value());
}

Result<Verdict> runSdlOutput(SdlOutput output, const DeploymentFlags& flags, Format format) {
  const auto deployment = TRY(readDeployment(flags, output != SdlOutput::Groups));
  if (!deployment) return Verdict(false);
  if (output == SdlOutput::Version) {
    const std::string version = sdl::versionOf(*deployment, flags.reading.dialect);
    TRY(print(views::isDocument(format) ? views::renderDocument({{"version", version}}, format) : version + '\n'));
  } else {
    TRY(print(views::renderDocument(
        output == SdlOutput::Manifest ? sdl::manifestJson(*deployment) : sdl::groupsJson(*deployment), format)));
  }
  return Verdict(true);
}

Result<Verdict> runSdlRender(const DeploymentFlags& flags, Format format, const Inputs& inputs) {
  auto deployment = TRY(readDeployment(flags, true));
  if (!deployment) return Verdict(false);
  TRY(sources::keepGroup(*deployment, flags.group));
  sdl::RenderOptions options = flags.rendering;
  if (options.runtimeClass == "none") options.runtimeClass.clear();
  // So two deployments never replace each other by accident.
  if (options.namespaceName.empty())
    options.namespaceName = "akash-" + sdl::versionOf(*deployment, flags.reading.dialect).substr(0, 10);
  if (inputs.sources.namesAny()) {
    if (const Verdict placed = TRY(steer(*deployment, flags, inputs, options)); placed != true) return placed;
  }

  const auto rendering = sdl::render(*deployment, options);
  if (!rendering) {
    log::write(log::Level::Error, rendering.error().message);
    return Verdict(false);
  }
  for (const auto& warning : rendering->warnings) log::warning("{}", warning);
  if (format == Format::Json) {
    TRY(print(views::renderDocument({{"apiVersion", "v1"}, {"kind", "List"}, {"items", rendering->objects}}, format)));
  } else {
    for (const Json& object : rendering->objects) TRY(print("---\n" + toYamlText(object)));
  }
  return Verdict(true);
}

Result<Verdict> runFit(const DeploymentFlags& flags, Format format, const Inputs& inputs) {
  const DeploymentInput input = TRY(readInput(flags));
  const sources::WorkloadFile file = TRY(sources::readWorkload(input.text, input.options, flags.group));
  logDiagnostics(file.diagnostics, flags.file);
  if (!file.workload) return Verdict(false);
  const auto [answer, source] = TRY(judge(*file.workload, flags, inputs));
  TRY(print(views::renderFit(answer, file.diagnostics, source, format)));
  // A table of placements cannot say why there are none.
  if (format == Format::Csv && answer.fits != true)
    std::fputs(views::renderFit(answer, {}, source, Format::Table).c_str(), stderr);
  return answer.fits;
}

}  // namespace gpumuster::apps
