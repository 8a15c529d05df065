#include <map>

#include "api/view.h"
#include "base/text.h"
#include "gpus/mig.h"

namespace gpumuster::api {
namespace {

struct ProfileTotal {
  double instances = 0;
  /// A time slice of an instance is a part of one.
  double held = 0;
  double free = 0;
  /// False where a scheduler makes instances on demand, so that only what is held can be counted.
  bool isFixed = true;

  [[nodiscard]] std::optional<double> knownFree() const { return isFixed ? std::optional(free) : std::nullopt; }
  /// A node may offer instances that neither a report nor its labels list.
  [[nodiscard]] std::optional<double> knownInstances() const {
    return isFixed && instances + 0.5 > held + free ? std::optional(instances) : std::nullopt;
  }
};

struct ModelRow {
  std::int64_t cards = 0;
  double held = 0;
  double free = 0;
  std::map<std::string, ProfileTotal> profiles;
};

// A model and a memory size. Either is empty if it is not known.
using ModelKey = std::pair<std::string, std::string>;

struct ModelList {
  std::string source;
  std::map<ModelKey, ModelRow> rows;
};

ModelKey keyOfCard(const Card& card) { return {card.model.name, displayMemory(card)}; }

double instancesIn(double share, const std::string& profile, const std::string& product) {
  const auto parsed = MigProfile::parse(profile);
  return parsed ? share / parsed->shareOf(product) : 0;
}

void addHolding(const ledger::Holding& holding, const std::string& product, ModelRow& row) {
  row.held += holding.charge.share;
  std::map<std::string, std::vector<ledger::Holder>> byProfile;
  for (const ledger::Holder& holder : holding.holders) {
    if (!holder.migProfile.empty()) byProfile[holder.migProfile].push_back(holder);
  }
  for (const auto& [name, holders] : byProfile) {
    ProfileTotal& profile = row.profiles[name];
    profile.held += instancesIn(ledger::peakOf(holders).share, name, product);
    profile.isFixed = profile.isFixed && holding.scheme == ledger::Scheme::Mig;
  }
}

void addModelsOf(const ledger::NodeLedger& node, ModelList& list) {
  // What is free, or is held on a card that is not known, names only its model. The size follows if the node has but
  // one.
  struct OnNode {
    ModelKey key;
    std::string product;
  };
  std::map<std::string, OnNode> byModel;
  for (const ledger::CardAccount& account : node.cards) {
    const ModelKey key = keyOfCard(account.card);
    OnNode& model = byModel.try_emplace(key.first, OnNode{key, account.card.product}).first->second;
    if (model.key != key) model.key.second.clear();
    ModelRow& row = list.rows[key];
    ++row.cards;
    for (const MigInstance& instance : account.card.migInstances) {
      ProfileTotal& profile = row.profiles[instance.profile];
      ++profile.instances;
      profile.isFixed = profile.isFixed && account.scheme.value_or(ledger::Scheme::Mig) == ledger::Scheme::Mig;
    }
  }
  node.forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string& model) {
    addHolding(holding, byModel[model].product,
               list.rows[card != nullptr ? keyOfCard(card->card) : byModel[model].key]);
  });
  for (const auto& capacity : node.node().takesPods() ? node.free : std::span<const ledger::FreeCapacity>()) {
    const auto& [key, product] = byModel[capacity.model];
    const double share = capacity.share * static_cast<double>(capacity.count);
    list.rows[key].free += share;
    if (!capacity.migProfile.empty())
      list.rows[key].profiles[capacity.migProfile].free += instancesIn(share, capacity.migProfile, product);
  }
}

ModelList listModels(const ViewContext& context) {
  ModelList list{context.source};
  for (const auto& node : context.nodes()) addModelsOf(*node, list);
  return list;
}

Record<ModelList> modelsRecord() {
  using Profile = std::pair<const std::string, ProfileTotal>;
  using Model = std::pair<const ModelKey, ModelRow>;
  const auto profile =
      Record<Profile>("MigProfile",
                      "Its amounts are in instances. Where a scheduler makes those on demand, only `held` is known.")
          .field("profile", [](const Profile& it) { return known(it.first); })
          .field("instances", [](const Profile& it) { return it.second.knownInstances(); })
          .field("held", [](const Profile& it) { return it.second.held; })
          .field("free", [](const Profile& it) { return it.second.knownFree(); });
  const auto model = Record<Model>("Model", "Its amounts are in cards, and include those of its MIG profiles.")
                         .field("model", [](const Model& it) { return known(it.first.first); })
                         .field("memory_size", [](const Model& it) { return known(it.first.second); })
                         .field("cards", [](const Model& it) { return it.second.cards; })
                         .field("held", [](const Model& it) { return it.second.held; })
                         .field(
                             "free", [](const Model& it) { return it.second.free; },
                             "It counts only nodes that are ready and not cordoned.")
                         .list("mig_profiles", [](const Model& it) { return it.second.profiles; }, profile);
  return sourcedRecord<ModelList>("Models").list("models", &ModelList::rows, model);
}

std::string modelsText(const ModelList& list, Format format) {
  const auto cell = [](std::optional<double> count) { return count ? displayShare(*count) : "?"; };
  Table table{{"MODEL", "MEMORY", "MIG PROFILE", "UNIT", "TOTAL", "HELD", "FREE"}, {}};
  for (const auto& [key, row] : list.rows) {
    const std::string model = key.first.empty() ? "unknown" : key.first;
    table.rows.push_back(
        {model, key.second, "", "cards", std::to_string(row.cards), displayShare(row.held), displayShare(row.free)});
    for (const auto& [name, one] : row.profiles)
      table.rows.push_back(
          {model, key.second, name, "instances", cell(one.knownInstances()), cell(one.held), cell(one.knownFree())});
  }
  return renderTable(table, format) + sourceFooter(list.source, format);
}

}  // namespace

View modelsView() {
  return defineView({.name = "models",
                     .summary = "Add up the cards, and what is held and free, by model",
                     .description = "How many cards there are of each model and memory size, how many are held and "
                                    "free, and the same for each MIG profile.",
                     .example = "gpumuster models --from examples/fleet",
                     .tool = "list_gpu_models",
                     .operationId = "listModels",
                     .parameters = {nodeParameter()}},
                    listModels, modelsRecord(), modelsText);
}

}  // namespace gpumuster::api
