#include "cmd/cli/acknowledge.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/text.h"
#include "cmd/common/process.h"
#include "health/acknowledgements.h"
#include "health/cluster/node_conditions.h"
#include "health/diagnosis.h"
#include "health/log_digest.h"
#include "kube/writes.h"

namespace gpumuster::cmd {
namespace {

// A UUID that the node does not know may still be one that only its exporter does.
Result<CardId> cardNamed(const std::string& name, const health::NodeHealth& health) {
  const std::string address = canonicalPciAddress(name);
  std::vector<std::string> known;
  std::vector<CardId> meant;
  // As `gpus -o name` prints a card without a UUID.
  const std::string_view id = name.starts_with(health.name + '/') ? cut(name, "/").second : std::string_view(name);
  for (const health::CardHealth& card : health.cards) {
    if (goesBy(card.id, card.identity, id)) meant.push_back(card.id);
    if (!card.id.empty()) known.push_back(card.id.pciAddress.empty() ? card.id.uuid : card.id.pciAddress);
  }
  if (meant.size() > 1 && address.empty())
    return invalid("'{}' could be any of {}; give the whole UUID", printable(name, 100),
                   counted(std::ssize(meant), "card"));
  if (!meant.empty()) return meant.front();
  const bool isUuid =
      name.starts_with("GPU-") && std::ranges::all_of(name, [](char c) { return isAlphanumeric(c) || c == '-'; });
  const bool couldBeGone = known.empty() || std::ranges::any_of(health.findings, [](const Finding& one) {
                             return one.code == "card-missing";
                           });
  if (couldBeGone && (isUuid || !address.empty())) return CardId{isUuid ? name : "", address};
  return invalid("{} has no card '{}'; give a UUID or a PCI address{}", health.name, printable(name, 100),
                 known.empty() ? "" : ": " + join(known, ", "));
}

class Acknowledger {
 public:
  Acknowledger(std::string node, const sources::DataSources& dataSources)
      : node_(std::move(node)), dataSources_(dataSources) {}

  Result<> run(const std::vector<std::string>& names) {
    const auto first = TRY(read({kindOf<Node>(), kindOf<StoredReport>(), kindOf<Heartbeat>()}));
    const WallTime now = dataSources_.now();
    const health::NodeHealth health = health::assess(*first, now);
    for (const std::string& name : names) {
      const CardId card = TRY(cardNamed(name, health));
      given_.push_back(health::acknowledge(*first, health.findings, card, now));
    }
    if (names.empty()) given_.push_back(health::acknowledge(*first, health.findings, {}, now));
    for (const Finding& finding : health.findings) {
      if (names.empty() && finding.severity != Severity::Info)
        given_.push_back(health::acknowledge(*first, health.findings, finding.card, now));
    }
    TRY(write(first));
    // An older daemon does not say what it has heeded.
    if (health::hasFreshHealth(*first, now) && !first->report()->heartbeatNamespace.empty()) TRY(awaitDaemon(*first));
    return report(health.findings, *first, now);
  }

 private:
  Result<Shared<NodeState>> read(std::vector<ObjectKind> kinds) const {
    const sources::Scope scope{.kinds = std::move(kinds), .node = node_, .withLedger = false};
    const auto state = TRY(sources::readFleetOnce(dataSources_, {}, scope, [](const auto&, auto) {}))->node(node_);
    if (!state) return sources::noSuchNode(node_, dataSources_.description);
    return state;
  }

  Result<> write(Shared<NodeState> state) const {
    for (int attempt = 1;; ++attempt) {
      const std::string text = health::withAcknowledgements(*state->node, given_);
      const auto reply = kube::patchNode(*dataSources_.cluster, *state->node,
                                         {.annotations = {{std::string(kAcknowledgedAnnotation), text}}}, {});
      if (reply) return {};
      if (reply.error().kind != ErrorKind::Conflict || attempt == 5) return reply.error();
      state = TRY(read({kindOf<Node>()}));
    }
  }

  // Null if the daemon has not dealt with it in time.
  Result<Shared<NodeState>> awaitAnswer() const {
    const Deadline deadline = Deadline::after(10s);
    for (Backoff backoff(20ms, 1s, randomSeed()); !deadline.passed(); sleepFor(backoff.next(), {})) {
      const auto state = TRY(read({kindOf<Node>(), kindOf<StoredReport>()}));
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
      standing_ = healthIn(*state).diagnosis.findings;
      if (attempt == 3 || !extendToRepeats(healthIn(first).log, healthIn(*state).log)) return {};
      for (health::Acknowledgement& one : given_) one.at = std::max(dataSources_.now(), one.at + 1ms);
      TRY(write(state));
    }
  }

  [[nodiscard]] Result<> report(const std::vector<Finding>& findings, const NodeState& state, WallTime now) const {
    const bool isSilent = state.report() == nullptr || (state.report()->health && !health::hasFreshHealth(state, now));
    std::string text;
    for (const Finding& finding : findings) {
      if (!health::acknowledgedAt(given_, finding.card) || finding.code == "clock-skew" ||
          finding.code == "maintenance")
        continue;
      const bool isOfCount = finding.code == "card-missing" && finding.card.empty();
      const bool ends =
          finding.latched || (finding.code == "card-missing" && !isOfCount) || finding.code == "infiniband-down";
      const bool isBack = finding.latched && std::ranges::any_of(standing_, [&](const Finding& one) {
                            return one.latched && health::isSameCause(one, finding);
                          });
      const char* outcome = !ends && isSilent && !isOfCount ? "cleared, unless the daemon finds it on its return"
                            : !ends                         ? "stands while its readings do"
                            : isBack                        ? "stands, for it has happened again"
                            : isUnanswered_                 ? "acknowledged"
                                                            : "cleared";
      text += printable(fmt::format("{}  {}  {}", node_, outcome, health::describe(finding))) + '\n';
    }
    if (isUnanswered_) log::warning("recorded, but the node's daemon has not answered; check gpumuster-node there");
    if (text.empty()) log::info("recorded; the node's report holds nothing that it concerns");
    return print(text);
  }

  const std::string node_;
  const sources::DataSources& dataSources_;
  health::Acknowledgements given_;
  /// The daemon's faults once it has answered.
  std::vector<Finding> standing_;
  bool isUnanswered_ = false;
};

}  // namespace

Result<> runAcknowledge(const std::string& node, const std::vector<std::string>& cards,
                        const sources::SourceOptions& options) {
  if (!isDnsSubdomain(node)) return invalid("'{}' cannot name a Node; see 'gpumuster nodes'", printable(node, 300));
  sources::DataSources dataSources;
  dataSources.cluster =
      std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(options.kubeconfig, options.context));
  dataSources.description = TRY(dataSources.cluster->describe());
  return Acknowledger(node, dataSources).run(cards);
}

}  // namespace gpumuster::cmd
