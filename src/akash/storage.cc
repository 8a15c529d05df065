#include "akash/storage.h"

#include <algorithm>
#include <map>

#include "akash/capacity.h"
#include "base/text.h"
#include "model/akash_labels.h"

namespace gpumuster::akash {
namespace {

constexpr const char* kNoConfig = "no --akash-config was given";

bool isLabelled(const StorageClass& storageClass) {
  return labelValue(storageClass.labels, kAkashManagedLabel) == "true";
}

StorageStatus judge(const std::string& name, const StorageClass* storageClass, const Settings& settings) {
  if (!settings.config)
    return {name, false, false, kNoConfig, "pass the operator's file, with the class in cluster_storage"};
  if (!std::ranges::binary_search(settings.config->storageClasses(), name)) {
    return {name, false, false, "it is not in cluster_storage", "add it to the --akash-config file"};
  }
  if (storageClass == nullptr)
    return {name, false, false, "there is no StorageClass of that name",
            "create it, or take it out of cluster_storage"};
  if (!isLabelled(*storageClass)) {
    return {name, false, false, "its StorageClass lacks the label akash.network=true",
            fmt::format("kubectl label storageclass {} akash.network=true", name)};
  }
  return {name, true};
}

}  // namespace

std::string StorageStatus::summary() const {
  return fmt::format("the storage class {} {}: {}", name,
                     offered               ? "has no capacity in the inventory"
                     : reason == kNoConfig ? "cannot be judged"
                                           : "is not offered",
                     reason);
}

std::vector<StorageStatus> judgeStorage(const std::vector<Shared<StorageClass>>& classes, const Settings& settings) {
  std::map<std::string, const StorageClass*> candidates;
  if (settings.config) {
    for (const auto& name : settings.config->storageClasses()) candidates.emplace(name, nullptr);
  }
  for (const auto& storageClass : classes) {
    if (isLabelled(*storageClass) || candidates.contains(storageClass->name))
      candidates[storageClass->name] = storageClass.get();
  }

  std::vector<StorageStatus> verdicts;
  for (const auto& [name, storageClass] : candidates) {
    // "ram" stands for memory-backed volumes, and never has a StorageClass.
    if (name != "ram" || storageClass != nullptr) verdicts.push_back(judge(name, storageClass, settings));
  }
  return verdicts;
}

std::vector<StorageStatus> judgeStorage(const Fleet& fleet, const Settings& settings) {
  auto verdicts = judgeStorage(fleet.storageClasses, settings);
  for (auto& verdict : verdicts) {
    if (!verdict.offered) continue;
    const auto account = measureStorage(*fleet.storageClass(verdict.name), fleet, {});
    verdict.measured = account.has_value();
    if (!account) std::tie(verdict.reason, verdict.action) = cut(account.error().message, "; ");
  }
  return verdicts;
}

Names offeredCephClusters(const std::vector<Shared<StorageClass>>& classes, const Settings& settings) {
  Names clusters;
  for (const auto& storageClass : classes) {
    if (isCeph(*storageClass) && judge(storageClass->name, storageClass.get(), settings).offered)
      clusters.insert(storageClass->cephCluster);
  }
  return clusters;
}

std::vector<std::string> storageClassesOf(const std::string& node, const std::vector<StorageStatus>& verdicts,
                                          const Settings& settings) {
  std::vector<std::string> names;
  for (const auto& verdict : verdicts) {
    if (verdict.offered && settings.config && !settings.config->excludesStorage(node, verdict.name))
      names.push_back(verdict.name);
  }
  return names;
}

}  // namespace gpumuster::akash
