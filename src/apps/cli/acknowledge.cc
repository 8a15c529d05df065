#include "apps/cli/acknowledge.h"

#include <algorithm>

#include "apps/common/process.h"
#include "base/log.h"
#include "base/text.h"
#include "health/acknowledgements.h"
#include "kube/writes.h"
#include "triage/marks.h"

namespace gpumuster::apps {
namespace {

// A UUID that the node does not know may still be one that only its exporter does.
Result<CardId> cardNamed(const std::string& name, const triage::NodeHealth& health) {
  const std::string address = canonicalPciAddress(name);
  std::vector<std::string> known;
  for (const triage::CardHealth& card : health.cards) {
    if (card.id.uuid == name || (!address.empty() && card.id.pciAddress == address)) return card.id;
    if (!card.id.empty()) known.push_back(card.id.pciAddress.empty() ? card.id.uuid : card.id.pciAddress);
  }
  const bool isUuid =
      name.starts_with("GPU-") && std::ranges::all_of(name, [](char c) { return isAlphanumeric(c) || c == '-'; });
  const bool couldBeGone =
      known.empty() || std::ranges::any_of(health.faults, [](const Fault& one) { return one.code == "card-missing"; });
  if (couldBeGone && (isUuid || !address.empty())) return CardId{isUuid ? name : "", address};
  return invalid("{} has no card '{}'; give a UUID or a PCI address{}", health.name, printable(name, 100),
                 known.empty() ? "" : ": " + join(known, ", "));
}

Result<> acknowledgeOnce(const std::string& node, const std::vector<std::string>& cards,
                         const sources::Selection& selection) {
  const sources::Scope scope{
      .kinds = {ObjectKind::Node, ObjectKind::Report, ObjectKind::Heartbeat}, .node = node, .withLedger = false};
  const auto state = TRY(sources::readFleetOnce(selection, {}, scope, [](const auto&, auto) {}))->node(node);
  if (!state) return sources::noSuchNode(node, selection.description);
  const WallTime now = systemClock().wallTime();
  const triage::NodeHealth health = triage::assess(*state, now);
  health::Acknowledgements given;
  for (const std::string& name : cards) {
    const CardId card = TRY(cardNamed(name, health));
    given.push_back({card, now});
  }
  std::string text;
  if (cards.empty()) given.push_back({{}, now});
  for (const Fault& fault : health.faults) {
    if (cards.empty() && fault.severity != Severity::Info) given.push_back({fault.card, now});
    if (!health::acknowledgedAt(given, fault.card)) continue;
    const bool ends =
        fault.latched || (fault.code == "card-missing" && !fault.card.empty()) || fault.code == "infiniband-down";
    text += printable(fmt::format("{}  {}  {}", node, ends ? "cleared" : "stands while its readings do",
                                  triage::describe(fault))) +
            '\n';
  }
  const NodePatch patch{
      .annotations = {{std::string(kAcknowledgedAnnotation), health::withAcknowledgements(*state->node, given)}}};
  TRY(selection.cluster->call(kube::patchNode(*state->node, patch), {}));
  if (text.empty()) log::info("recorded; the node's report holds nothing that it concerns");
  return print(text);
}

}  // namespace

Result<> runAcknowledge(const std::string& node, const std::vector<std::string>& cards,
                        const sources::SourceOptions& options) {
  if (!isDnsSubdomain(node)) return invalid("'{}' cannot name a Node; see 'gpumuster nodes'", printable(node, 300));
  sources::Selection selection;
  selection.cluster =
      std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(options.kubeconfig, options.context));
  selection.description = TRY(selection.cluster->describe());
  for (int attempt = 1;; ++attempt) {
    auto done = acknowledgeOnce(node, cards, selection);
    if (done || done.error().kind != ErrorKind::Conflict || attempt == 5) return done;
  }
}

}  // namespace gpumuster::apps
