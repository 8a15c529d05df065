#include "akash/storage.h"

#include <algorithm>
#include <array>

#include "akash/audit.h"
#include "base/text.h"
#include "model/akash_labels.h"

namespace gpumuster::akash {
namespace {

constexpr FindingCode kStorageSkipped{
    .name = "storage-skipped",
    .when = "A storage class is meant for Akash, but it is not offered or its capacity cannot be measured."};

void checkStorage(const AuditSubject& subject, audit::Report& report) {
  const auto add = [&](std::string summary, std::string evidence, std::string action) {
    report.raise(kStorageSkipped,
                 {.summary = std::move(summary), .evidence = {std::move(evidence)}, .action = std::move(action)});
  };
  if (subject.settings.config) {
    for (const auto& verdict : judgeStorage(subject.fleet, subject.settings)) {
      if (!verdict.measured) add(verdict.summary(), verdict.reason, verdict.action);
    }
    return;
  }
  if (!subject.usesAkash()) return;
  for (const auto& one : subject.fleet.storageClasses) {
    const bool isLabelled = labelValue(one->labels, kAkashManagedLabel) == "true";
    const Inventory* inventory = subject.inventory;
    if (!isLabelled && isAmong(std::array{"beta1", "beta2", "beta3"}, one->name)) {
      add(fmt::format("the storage class {} has one of Akash's names, and is not offered", one->name),
          "its StorageClass lacks the label akash.network=true",
          fmt::format("kubectl label storageclass {} akash.network=true", one->name));
    } else if (isLabelled && inventory != nullptr &&
               std::ranges::find(inventory->storage, one->name, &InventoryStorage::storageClass) ==
                   inventory->storage.end()) {
      add(fmt::format("the storage class {} is labelled for Akash, and is not in its inventory", one->name),
          "its provisioner is " + one->provisioner,
          "add it to the operator's cluster_storage; only Rook-Ceph and local-path classes can be measured");
    }
  }
}

}  // namespace

AuditCheck storageCheck() { return {.title = "Akash's storage", .codes = {kStorageSkipped}, .onFleet = checkStorage}; }

}  // namespace gpumuster::akash
