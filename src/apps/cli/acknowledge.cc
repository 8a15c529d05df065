#include "apps/cli/acknowledge.h"

#include <algorithm>

#include "apps/common/process.h"
#include "base/backoff.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/text.h"
#include "health/acknowledgements.h"
#include "health/diagnosis.h"
#include "health/log_digest.h"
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

class Acknowledger {
 public:
  Acknowledger(std::string node, const sources::Selection& selection) : node_(std::move(node)), selection_(selection) {}

  Result<> run(const std::vector<std::string>& names) {
    const auto first = TRY(read({ObjectKind::Node, ObjectKind::Report, ObjectKind::Heartbeat}));
    const WallTime now = selection_.now();
    const triage::NodeHealth health = triage::assess(*first, now);
    for (const std::string& name : names) {
      const CardId card = TRY(cardNamed(name, health));
      given_.push_back(health::acknowledge(*first, health.faults, card, now));
    }
    if (names.empty()) given_.push_back(health::acknowledge(*first, health.faults, {}, now));
    for (const Fault& fault : health.faults) {
      if (names.empty() && fault.severity != Severity::Info)
        given_.push_back(health::acknowledge(*first, health.faults, fault.card, now));
    }
    TRY(write(first));
    // An older daemon does not say what it has heeded.
    if (triage::hasFreshHealth(*first, now) && !first->report()->heartbeatNamespace.empty()) TRY(awaitDaemon(*first));
    return report(health.faults, *first, now);
  }

 private:
  Result<Shared<NodeState>> read(std::vector<ObjectKind> kinds) const {
    const sources::Scope scope{.kinds = std::move(kinds), .node = node_, .withLedger = false};
    const auto state = TRY(sources::readFleetOnce(selection_, {}, scope, [](const auto&, auto) {}))->node(node_);
    if (!state) return sources::noSuchNode(node_, selection_.description);
    return state;
  }

  Result<> write(Shared<NodeState> state) const {
    for (int attempt = 1;; ++attempt) {
      const std::string text = health::withAcknowledgements(*state->node, given_);
      const auto reply = selection_.cluster->call(
          kube::patchNode(*state->node, {.annotations = {{std::string(kAcknowledgedAnnotation), text}}}), {});
      if (reply) return {};
      if (reply.error().kind != ErrorKind::Conflict || attempt == 5) return reply.error();
      state = TRY(read({ObjectKind::Node}));
    }
  }

  // Null if the daemon has not dealt with it in time.
  Result<Shared<NodeState>> awaitAnswer() const {
    const Deadline deadline = Deadline::after(10s);
    for (Backoff backoff(20ms, 1s, randomSeed()); !deadline.passed(); sleepFor(backoff.next(), {})) {
      const auto state = TRY(read({ObjectKind::Node, ObjectKind::Report}));
      const NodeReport* report = state->report();
      if (report != nullptr && report->health && isAmong(report->health->acknowledged, given_.front().name()))
        return state;
    }
    return Shared<NodeState>();
  }

  // The report may have lacked the last lines of a burst that it showed. Those are acknowledged too, and nothing else.
  bool extendToRepeats(const LogDigest& shown, const LogDigest& log) {
    bool isExtended = false;
    for (const Incident& incident : log.incidents) {
      const bool wasShown = std::ranges::any_of(shown.incidents, [&](const Incident& one) {
        return one.clearedBy.empty() && one.code == incident.code && one.device == incident.device &&
               one.bursts == incident.bursts;
      });
      for (health::Acknowledgement& one : given_) {
        if (!wasShown || !incident.clearedBy.empty() || !one.seen || !one.isAbout(health::cardOf(incident))) continue;
        one.seen->insert(health::lastSignOf(incident));
        isExtended = true;
      }
    }
    return isExtended;
  }

  // Once the daemon has answered, any further line is a new fault.
  Result<> awaitDaemon(const NodeState& first) {
    const auto healthIn = [](const NodeState& state) { return state.report()->health.value_or(HealthSection()); };
    for (int attempt = 1;; ++attempt) {
      const auto state = TRY(awaitAnswer());
      isUnanswered_ = !state;
      if (!state) return {};
      standing_ = healthIn(*state).diagnosis.faults;
      if (attempt == 3 || !extendToRepeats(healthIn(first).log, healthIn(*state).log)) return {};
      for (health::Acknowledgement& one : given_) one.at = std::max(selection_.now(), one.at + 1ms);
      TRY(write(state));
    }
  }

  [[nodiscard]] Result<> report(const std::vector<Fault>& faults, const NodeState& state, WallTime now) const {
    const bool isSilent = state.report() == nullptr || (state.report()->health && !triage::hasFreshHealth(state, now));
    std::string text;
    for (const Fault& fault : faults) {
      if (!health::acknowledgedAt(given_, fault.card) || fault.code == "clock-skew" || fault.code == "maintenance")
        continue;
      const bool isOfCount = fault.code == "card-missing" && fault.card.empty();
      const bool ends =
          fault.latched || (fault.code == "card-missing" && !isOfCount) || fault.code == "infiniband-down";
      const bool isBack = fault.latched && std::ranges::any_of(standing_, [&](const Fault& one) {
                            return one.latched && health::isSameCause(one, fault);
                          });
      const char* outcome = !ends && isSilent && !isOfCount ? "cleared, unless the daemon finds it on its return"
                            : !ends                         ? "stands while its readings do"
                            : isBack                        ? "stands, for it has happened again"
                            : isUnanswered_                 ? "acknowledged"
                                                            : "cleared";
      text += printable(fmt::format("{}  {}  {}", node_, outcome, triage::describe(fault))) + '\n';
    }
    if (isUnanswered_) log::warning("recorded, but the node's daemon has not answered; check gpumuster-node there");
    if (text.empty()) log::info("recorded; the node's report holds nothing that it concerns");
    return print(text);
  }

  const std::string node_;
  const sources::Selection& selection_;
  health::Acknowledgements given_;
  /// The daemon's faults once it has answered.
  std::vector<Fault> standing_;
  bool isUnanswered_ = false;
};

}  // namespace

Result<> runAcknowledge(const std::string& node, const std::vector<std::string>& cards,
                        const sources::SourceOptions& options) {
  if (!isDnsSubdomain(node)) return invalid("'{}' cannot name a Node; see 'gpumuster nodes'", printable(node, 300));
  sources::Selection selection;
  selection.cluster =
      std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(options.kubeconfig, options.context));
  selection.description = TRY(selection.cluster->describe());
  return Acknowledger(node, selection).run(cards);
}

}  // namespace gpumuster::apps
