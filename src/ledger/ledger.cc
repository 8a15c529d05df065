#include "ledger/ledger.h"

#include <array>
#include <tuple>

#include "ledger/cards.h"
#include "ledger/schemes/scheme_reader.h"

namespace gpumuster::ledger {
namespace {

// Where several mention a card, the first names its scheme. Those that know UUIDs go before those that count cards.
constexpr std::array kReaders{&kHamiReader, &kVolcanoVgpuReader,     &kDraReader,
                              &kKaiReader,  &kVolcanoGpushareReader, &kDevicePluginReader};

Shared<NodeLedger> accountFor(const Shared<NodeState>& state, const Catalog& catalog, const SharingConfig& config) {
  Book book(state, catalog, config);
  for (const SchemeReader* reader : kReaders) reader->registerCards(book);
  for (const SchemeReader* reader : kReaders) reader->enterHolders(book);
  return std::make_shared<const NodeLedger>(std::move(book).close());
}

// Every node's heartbeat changes every minute.
bool haveSameAccounts(const NodeState& a, const NodeState& b) {
  return &a == &b || (std::tie(a.node, a.stored, a.pods, a.slices, a.claims, a.withheld, a.deletedReport) ==
                          std::tie(b.node, b.stored, b.pods, b.slices, b.claims, b.withheld, b.deletedReport) &&
                      (a.witnessed == b.witnessed || knowsCards(a.report())));
}

Shared<NodeLedger> withState(const Shared<NodeLedger>& ledger, const Shared<NodeState>& state) {
  if (ledger->state == state) return ledger;
  const auto copy = std::make_shared<NodeLedger>(*ledger);
  copy->state = state;
  return copy;
}

Shared<SharingConfig> withFactorInUse(const Ledger& ledger) {
  std::int64_t factor = INT64_MAX;
  for (const auto& node : ledger.nodes) {
    for (const CardAccount& account : node->cards) {
      if (const Registration* card = account.registration(Scheme::VolcanoVgpu))
        factor = std::min(factor, card->unitBytes / kMebibyte);
    }
  }
  if (factor == INT64_MAX || factor == ledger.config->volcano.memoryFactor) return ledger.config;
  SharingConfig config = *ledger.config;
  config.volcano.memoryFactor = factor;
  return std::make_shared<const SharingConfig>(std::move(config));
}

Ledger blankFor(const Fleet& fleet) { return {std::make_shared<const SharingConfig>(SharingConfig::of(fleet))}; }

// `earlier` must have been made with the same catalog and configuration. Its nodes are let go one by one: between two
// scrapes most have changed, and two whole ledgers would otherwise be held at once.
Ledger compile(const Fleet& fleet, const Catalog& catalog, Ledger earlier) {
  Ledger ledger{earlier.config};
  auto known = earlier.nodes.begin();
  for (const auto& state : fleet.nodes) {
    while (known != earlier.nodes.end() && (*known)->state != state && (*known)->node().name < state->node->name)
      (known++)->reset();
    const bool isKnown = known != earlier.nodes.end() && haveSameAccounts(*(*known)->state, *state);
    ledger.nodes.push_back(isKnown ? withState(*known, state) : accountFor(state, catalog, *ledger.config));
  }
  ledger.askConfig = withFactorInUse(ledger);
  Names counted;
  for (const auto& pod : fleet.waiting) {
    Pending pending{pod, asksOf(*pod, *ledger.askConfig, &fleet)};
    for (const std::string& name : pod->devices->claims) {
      const ResourceClaim* claim = fleet.claim(pod->namespaceName, name);
      if (claim != nullptr && (claim->allocated || !counted.insert(objectKey(pod->namespaceName, name)).second))
        pending.coveredClaims.insert(name);
    }
    if (!pending.asks.empty()) ledger.pending.push_back(std::move(pending));
  }
  return ledger;
}

}  // namespace

Charge Pending::wanted() const {
  std::vector<Holder> holders;
  for (const Ask& ask : asks)
    holders.push_back({.role = ask.role,
                       .count = coveredClaims.contains(ask.claim) ? 0 : ask.cards,
                       .memoryBytes = std::min(ask.bytesOn(0, ask.unitBytes), kMaxCardBytes)});
  return peakOf(holders);
}

std::vector<const Finding*> Ledger::findings() const {
  std::vector<const Finding*> all;
  for (const Finding& finding : config->findings) all.push_back(&finding);
  for (const auto& node : nodes) {
    for (const Finding& finding : node->findings) all.push_back(&finding);
  }
  return all;
}

Asks asksOf(const Pod& pod, const SharingConfig& config, const Fleet* fleet) {
  Asks asks;
  if (!pod.devices) return asks;
  for (const SchemeReader* reader : kReaders) reader->addAsks(pod, {config, fleet}, asks);
  return asks;
}

Ledger ledgerOf(const Fleet& fleet, const Catalog& catalog) { return compile(fleet, catalog, blankFor(fleet)); }

Shared<Ledger> Bookkeeper::of(const Shared<Fleet>& fleet, const Shared<Catalog>& catalog) {
  const std::scoped_lock lock(mutex_);
  const bool sameTerms = ledger_ && catalog == catalog_ && fleet->volcanoConfig == fleet_->volcanoConfig &&
                         fleet->hamiConfig == fleet_->hamiConfig;
  if (sameTerms && fleet == fleet_) return ledger_;
  Ledger earlier = sameTerms ? Ledger{ledger_->config, ledger_->nodes} : blankFor(*fleet);
  ledger_.reset();
  fleet_ = fleet;
  catalog_ = catalog;
  ledger_ = std::make_shared<const Ledger>(compile(*fleet, *catalog, std::move(earlier)));
  return ledger_;
}

}  // namespace gpumuster::ledger
