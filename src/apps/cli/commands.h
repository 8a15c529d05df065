#pragma once

#include <optional>
#include <string>

#include "labels/settings.h"
#include "serve/backend.h"
#include "sources/selection.h"
#include "sources/settings_loader.h"
#include "views/fleet_views.h"

// The commands that read a fleet, print something and exit.
namespace gpumuster::apps {

/// The flags that say what to read, and how to judge it.
struct Inputs {
  sources::SourceOptions sources;
  sources::SettingsOptions settings;
  labels::Options labels;
};

/// Yes, no, or null for unknown.
using Verdict = std::optional<bool>;
Verdict answerTo(triage::Verdict verdict);

/// One of views::fleetViews().
Result<Verdict> runView(const views::FleetView& view, views::Format format, const views::Query& query,
                        const Inputs& inputs);

/// `scan`, and its two further outputs.
Result<> runScan(views::Format format, const Inputs& inputs);
Result<> runScanForLabels(const Inputs& inputs);
Result<> runScanForNodeFeature(const Inputs& inputs);

/// `why NAMESPACE/POD`.
Result<> runWhyPod(const std::string& name, views::Format format, const Inputs& inputs);
/// `why NODE`. With no label, it explains them all.
Result<> runWhy(const std::string& node, const std::string& label, views::Format format, const Inputs& inputs);

Result<Verdict> runInspect(const sources::PodChoice& choice, views::Format format, const Inputs& inputs);

/// Reads the cluster or the machine anew for each answer, and the files once, when they are first needed.
serve::Backend freshBackend(const Inputs& inputs);
Result<labels::Settings> loadLabelSettings(const Inputs& inputs);
Result<Shared<Fleet>> readFleetShowingProgress(const sources::Selection& selection, const host::ScanOptions& scan,
                                               const sources::Scope& scope);

}  // namespace gpumuster::apps
