#include <algorithm>
#include <array>

#include "akash/offer.h"
#include "akash/storage.h"
#include "audit/checks.h"
#include "base/text.h"
#include "ledger/accounts.h"
#include "model/akash_labels.h"

namespace gpumuster::audit {
namespace {

constexpr const char* kRestartOperator = "kubectl -n akash-services rollout restart deployment/operator-inventory";

void addNulls(const akash::InventoryNode& node, Report& report) {
  std::vector<std::string> evidence;
  if (node.cpuInfo.sockets.empty())
    evidence.push_back(fmt::format("cpu.info: null, with {} CPUs allocatable", node.cpu.allocatable.text()));
  const Quantity gpus = std::max(node.gpu.allocatable, node.gpu.capacity);
  const bool lacksModels = node.gpuInfo.empty() && !node.gpu.allocatable.isZero();
  if (lacksModels) evidence.push_back(fmt::format("gpu.info: null, with {}", counted(gpus.whole(), "GPU")));
  if (evidence.empty()) return;
  report.findings.push_back(
      {.code = "inventory-info-missing",
       .severity = lacksModels ? Severity::Failed : Severity::Warning,
       .node = node.name,
       .summary = lacksModels ? "Akash's inventory does not know its GPUs' model, so no GPU order is bid on"
                              : "Akash's inventory does not know its CPUs",
       .evidence = evidence,
       .action = kRestartOperator});
}

// The operator's own short-lived pods, and those that start between two readings, make small differences.
void addAccounts(const akash::InventoryNode& theirs, const NodeState& state, Report& report) {
  const NodeAccounts ours = accountsOf(state);
  std::vector<std::string> evidence;
  const auto compare = [&](const char* what, Quantity said, const Account& account, std::int64_t tolerance,
                           bool isBytes) {
    const Quantity held = std::min(account.requested, account.allocatable);
    const auto text = [&](Quantity amount) { return isBytes ? formatBytes(amount.whole()) : amount.text(); };
    const Quantity gap = said > held ? said - held : held - said;
    if ((isBytes ? gap.whole() : gap.milli()) > tolerance)
      evidence.push_back(
          fmt::format("{} allocated: {} in the inventory, {} by the pods", what, text(said), text(held)));
  };
  Account gpus = ours.akashGpu;
  const bool isWithheld =
      !state.withheld.empty() || (state.report() != nullptr && state.report()->nvml &&
                                  std::ranges::any_of(state.report()->nvml->devices, &NvmlDevice::lost));
  if (isWithheld) gpus.allocatable = std::min(gpus.allocatable, theirs.gpu.allocatable);
  compare("GPUs", theirs.gpu.allocated, gpus, 0, false);
  if (theirs.gpu.allocatable != gpus.allocatable)
    evidence.push_back(fmt::format("GPUs allocatable: {} in the inventory, {} by the kubelet",
                                   theirs.gpu.allocatable.text(), gpus.allocatable.text()));
  const bool isOfGpus = !evidence.empty();
  compare("CPUs", theirs.cpu.allocated, ours.cpu, 250, false);
  compare("memory", theirs.memory.allocated, ours.memory, 512 << 20, true);
  if (evidence.empty()) return;
  report.findings.push_back({.code = "inventory-accounts-differ",
                             .severity = isOfGpus ? Severity::Failed : Severity::Warning,
                             .node = theirs.name,
                             .summary = "Akash's inventory differs from the node and its pods",
                             .evidence = evidence,
                             .action = fmt::format("if a second audit agrees: {}", kRestartOperator)});
}

bool usesAkash(const Subject& subject) {
  return subject.opinions.inventory || std::ranges::any_of(subject.fleet.nodes, [](const auto& state) {
           return state->node->labels.contains(kAkashManagedLabel);
         });
}

}  // namespace

void checkInventory(const Subject& subject, Report& report) {
  const auto& inventory = subject.opinions.inventory;
  if (!inventory) {
    const bool wasNamed =
        std::ranges::find(subject.opinions.unread, "akash", &Unchecked::check) != subject.opinions.unread.end();
    if (usesAkash(subject) && !wasNamed)
      triage::addOpenCheck(report.unchecked, {"akash", "its inventory is not heard; name it with --akash"}, "");
    return;
  }
  Names listed;
  for (const akash::InventoryNode& node : inventory->nodes) {
    listed.insert(node.name);
    addNulls(node, report);
    if (const auto state = subject.fleet.node(node.name)) {
      addAccounts(node, *state, report);
    } else if (!subject.fleet.nodes.empty()) {
      report.findings.push_back({.code = "inventory-node-differs",
                                 .node = node.name,
                                 .summary = "Akash's inventory has a node that the cluster lacks",
                                 .evidence = {"the inventory: listed", "the API server: no such Node"},
                                 .action = kRestartOperator});
    }
  }
  if (subject.fleet.nodes.empty())
    triage::addOpenCheck(report.unchecked, {"akash-accounts", "no Node is among the sources to compare them with"}, "");
  for (const auto& state : subject.fleet.nodes) {
    const Node& node = *state->node;
    // Without the operator's file, only its label shows that it does not exclude the node.
    const bool isManaged = subject.settings.config || labelValue(node.labels, kAkashManagedLabel) == "true";
    if (listed.contains(node.name) || !isManaged || !akash::whyNotInInventory(node, subject.settings).empty()) continue;
    report.findings.push_back({.code = "inventory-node-differs",
                               .node = node.name,
                               .summary = "Akash's inventory lacks a node that is ready",
                               .evidence = {"the inventory: not listed", "the API server: ready, and not cordoned"},
                               .action = kRestartOperator});
  }
}

void checkStorage(const Subject& subject, Report& report) {
  const auto add = [&](std::string summary, std::string evidence, std::string action) {
    report.findings.push_back({.code = "storage-skipped",
                               .summary = std::move(summary),
                               .evidence = {std::move(evidence)},
                               .action = std::move(action)});
  };
  if (subject.settings.config) {
    for (const auto& verdict : akash::judgeStorage(subject.fleet, subject.settings)) {
      if (!verdict.measured) add(verdict.summary(), verdict.reason, verdict.action);
    }
    return;
  }
  if (!usesAkash(subject)) return;
  for (const auto& one : subject.fleet.storageClasses) {
    const bool isLabelled = labelValue(one->labels, kAkashManagedLabel) == "true";
    const auto& inventory = subject.opinions.inventory;
    if (!isLabelled && isAmong(std::array{"beta1", "beta2", "beta3"}, one->name)) {
      add(fmt::format("the storage class {} has one of Akash's names, and is not offered", one->name),
          "its StorageClass lacks the label akash.network=true",
          fmt::format("kubectl label storageclass {} akash.network=true", one->name));
    } else if (isLabelled && inventory &&
               std::ranges::find(inventory->storage, one->name, &akash::InventoryStorage::storageClass) ==
                   inventory->storage.end()) {
      add(fmt::format("the storage class {} is labelled for Akash, and is not in its inventory", one->name),
          "its provisioner is " + one->provisioner,
          "add it to the operator's cluster_storage; only Rook-Ceph and local-path classes can be measured");
    }
  }
}

}  // namespace gpumuster::audit
