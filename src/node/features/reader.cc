#include "node/features/reader.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "node/features/drop_ins.h"
#include "node/features/sources.h"

namespace gpumuster::node {
namespace {

// Of each feature, and of the rule files together. No real one comes near, and the report stays within etcd's limit.
constexpr std::size_t kMaxStoredBytes = 192 << 10;

void dropOversized(Collector& collector) {
  const auto drop = [&](const std::string& name) {
    collector.markUnread(name);
    collector.warn(name + " is larger than 192 KiB when compressed, and is left out");
    return true;
  };
  std::erase_if(collector.section.items, [&](const StoredFeature& feature) {
    return feature.gzip && feature.gzip->size() > kMaxStoredBytes && drop(feature.name);
  });
  std::size_t ruleBytes = 0;
  for (const auto& file : collector.section.customRules) ruleBytes += file.gzip->size();
  if (ruleBytes > kMaxStoredBytes && drop(std::string(kCustomRulesName))) collector.section.customRules.clear();
}

}  // namespace

Result<WorkerFile> WorkerFile::load(const std::vector<std::string>& paths) {
  WorkerFile worker;
  for (const auto& path : paths) {
    const std::string text = TRY(readSavedText(path, kMaxUnpackedBytes));
    nfd::ConfigFile file = TRY(nfd::ConfigFile::parse(text).in(path));
    if (!file.worker) {
      if (file.master) worker.warnings.push_back(path + " has no effect here: give nfd-master.conf to the controller");
      continue;
    }
    if (worker.document) return invalid("{} is a second nfd-worker.conf; give --nfd-config one", path);
    for (const auto& warning : file.warnings) worker.warnings.push_back(fmt::format("{}: {}", path, warning));
    worker.config = std::move(*file.worker);
    worker.document = {reportText(std::filesystem::path(path).filename().native()), compressText(text)};
  }
  return worker;
}

FeatureReading FeatureReader::read(const HostRoot& root, WallTime now) {
  Collector collector(root);
  auto loaded = WorkerFile::load(configPaths_);
  // That is what a failed `kubectl ... > FILE` leaves.
  if (loaded && !loaded->document && worker_ && worker_->document)
    loaded = invalid("{} has lost all of its keys", worker_->document->name);
  if (loaded) {
    worker_ = std::move(*loaded);
  } else {
    collector.warn(loaded.error().withAdvice("keeping the last good version").message);
  }
  // Labels made under the defaults would replace the configured ones.
  if (!worker_ || worker_->config.noPublish) return {};

  const Names& sources = worker_->config.featureSources;
  FeatureReading reading;
  if (sources.contains("cpu")) collectCpu(collector);
  if (sources.contains("kernel")) collectKernel(collector, worker_->config.kconfigFile);
  if (sources.contains("local")) reading.expires = collectFeatureFiles(collector, now);
  if (sources.contains("memory")) collectMemory(collector);
  if (sources.contains("network")) collectNetwork(collector);
  if (sources.contains("pci")) collectPci(collector);
  if (sources.contains("storage")) collectStorage(collector);
  if (sources.contains("system")) collectSystem(collector);
  if (sources.contains("usb")) collectUsb(collector);
  if (worker_->config.labelSources.contains("custom")) collectCustomRules(collector);
  dropOversized(collector);

  FeatureSection& section = reading.section.emplace(std::move(collector.section));
  section.workerConfig = worker_->document;
  section.normalize();
  return reading;
}

}  // namespace gpumuster::node
