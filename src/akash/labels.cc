#include "akash/labels.h"

#include <algorithm>

#include "akash/offer.h"
#include "akash/storage.h"
#include "base/text.h"
#include "labels/plan.h"
#include "model/akash_labels.h"

namespace gpumuster::akash {
namespace {

using labels::Field;
using labels::Ownership;
using labels::Plan;

constexpr const char* kOrigin = "akash";
constexpr const char* kGpuPresent = "nvidia.com/gpu.present";

std::int64_t countOf(const std::vector<Card>& cards, std::string_view vendor) {
  return std::ranges::count_if(cards, [&](const Card& card) { return card.model.vendor == vendor; });
}

class Planner {
 public:
  Planner(const Node& node, Plan& plan) : node_(node), plan_(plan) {}

  void set(const std::string& key, const std::string& value, std::string reason,
           Ownership claim = Ownership::OwnIfWritten) {
    plan_.wanted.add(Field::Label, key, {value, kOrigin, std::move(reason), claim});
  }

  void removeIf(const auto& isUntrue, const std::string& reason) {
    for (const auto& [key, value] : node_.labels) {
      if (isUntrue(key)) plan_.changes.push_back({key, std::nullopt, reason});
    }
  }

  void planStorage(const std::vector<StorageStatus>& verdicts, const Settings& settings) {
    const auto classes = storageClassesOf(node_.name, verdicts, settings);
    for (const auto& name : classes)
      set(std::string(kAkashStoragePrefix) + name, "1", "the storage class is offered here");
    const auto isUntrue = [&](std::string_view key) {
      return key.starts_with(kAkashStoragePrefix) && !isAmong(classes, key.substr(kAkashStoragePrefix.size()));
    };
    removeIf(isUntrue, "the storage class is not offered here");
    for (const auto& verdict : verdicts) {
      explain(std::string(kAkashStoragePrefix) + verdict.name,
              verdict.offered ? "exclude.node_storage lists it for this node" : verdict.summary());
    }
  }

  void planGpuCounts(const GpuOffer& offer, const Catalog& catalog) {
    std::map<std::string, std::int64_t> counts;
    for (const auto& card : offer.offered) {
      const CatalogEntry& model = card.model;
      ++counts[AkashGpuLabel{model.vendor, model.name}.key()];
      if (!model.memorySize.empty()) ++counts[AkashGpuLabel{model.vendor, model.name, model.memorySize}.key()];
      ++counts[AkashGpuLabel{model.vendor, model.name, "", akashInterface(model.interface)}.key()];
    }
    // Someone else's catalog may know the cards that this one lacks, and leases may be pinned to its names for them.
    const auto mayCountWithheld = [&](const std::string& key, std::int64_t known) {
      const auto label = AkashGpuLabel::parse(key);
      const std::int64_t withheld = label ? countOf(offer.notForLease, label->vendor) : 0;
      const std::int64_t labelled = parseInteger(labelValue(node_.labels, key)).value_or(0);
      return withheld > 0 && labelled > known &&
             (labelled <= known + withheld || catalog.named(label->vendor, label->model).empty());
    };
    for (const auto& [key, count] : counts) {
      const bool mayBeMore = offer.certainty != Certainty::Exact && parseInteger(labelValue(node_.labels, key)) > count;
      if (!mayBeMore && !mayCountWithheld(key, count))
        set(key, std::to_string(count), "the node reports " + counted(count, "such card"));
    }
    if (offer.certainty != Certainty::Exact) return;
    const auto isUntrue = [&](const std::string& key) {
      return AkashGpuLabel::parse(key) && !counts.contains(key) && !mayCountWithheld(key, 0);
    };
    removeIf(isUntrue, "the node reports no such card");
    explain(std::string(kAkashGpuPrefix), offer.notForLease.empty()
                                              ? "the node reports no such card"
                                              : "some of the node's cards are in no catalog; see 'gpumuster gpus'");
  }

  // NVIDIA's operator removes the driver when this label goes, and users set it to "false" to keep the operator away.
  void planGpuPresent(const GpuOffer& offer) {
    if (countOf(offer.offered, "nvidia") > 0)
      return set(kGpuPresent, "true", "the node reports an NVIDIA card", Ownership::Share);
    if (labelValue(plan_.owned[Field::Label], kGpuPresent) != kOrigin || !node_.labels.contains(kGpuPresent)) {
      return explain(kGpuPresent, "the node reports no NVIDIA card that is offered to Akash");
    }
    const bool noCard = offer.certainty == Certainty::Exact && countOf(offer.notForLease, "nvidia") == 0;
    if (noCard && labelValue(node_.labels, kGpuPresent) == "true") {
      plan_.changes.push_back({kGpuPresent, std::nullopt, "the node reports no NVIDIA card"});
    } else {
      set(kGpuPresent, "true", "the node may have an NVIDIA card", Ownership::Share);
    }
  }

  void explain(std::string prefix, std::string reason) {
    plan_.wanted.misses.push_back({std::move(prefix), true, std::move(reason)});
  }

 private:
  const Node& node_;
  Plan& plan_;
};

void planLabels(const NodeState& state, const std::vector<StorageStatus>& storage, const Settings& settings,
                Plan& plan) {
  Planner planner(*state.node, plan);
  // This family names its removals itself.
  plan.wanted.markUnsure(kOrigin, "it is not known to be untrue");
  if (settings.excludes(state.node->name)) {
    planner.explain(std::string(kAkashManagedLabel), "the node matches exclude.nodes");
    return planner.removeIf(isAkashLabel, "the node matches exclude.nodes");
  }

  planner.set(std::string(kAkashManagedLabel), "true", "the node is not excluded");
  if (settings.config) {
    planner.planStorage(storage, settings);
  } else {
    planner.explain(std::string(kAkashStoragePrefix), "no --akash-config was given");
  }
  const auto offer = gpuOffer(state, settings);
  if (offer.certainty == Certainty::Hearsay)
    return planner.explain(std::string(kAkashGpuPrefix),
                           "the node's cards are not known; is gpumuster-node running there?");
  planner.planGpuCounts(offer, settings.catalog);
  planner.planGpuPresent(offer);
}

}  // namespace

LabelSettings::LabelSettings(const labels::Options& options, Shared<akash::Settings> akashSettings,
                             Shared<nfd::Settings> nfdSettings)
    : labels::Settings{options, std::move(nfdSettings)}, akash_(std::move(akashSettings)) {
  planAkash = [settings = akash_](const NodeState& state, const LabelInputs& inputs, Plan& plan) {
    planLabels(state, judgeStorage(inputs.storageClasses, *settings), *settings, plan);
  };
}

}  // namespace gpumuster::akash
