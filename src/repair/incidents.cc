#include "repair/incidents.h"

#include <algorithm>
#include <map>

#include "base/sha256.h"
#include "base/text.h"
#include "health/checks/kernel_log.h"
#include "health/cluster/holders.h"
#include "health/cluster/node_health.h"
#include "health/log_digest.h"
#include "model/repair_json.h"
#include "repair/faults.h"

namespace gpumuster::repair {
namespace {

constexpr std::size_t kMostPodsNamed = 64;
constexpr std::size_t kMostStepsKept = 40;

// A card without a UUID is known by its place.
std::string historyName(const CardId& card, const std::string& node) {
  std::string name = lowerCase(card.uuid);
  if (name.starts_with("gpu-") && isDnsSubdomain(name)) return name;
  const char* kind = card.empty() ? "machine" : "card";
  return fmt::format("{}-{}", kind,
                     sha256Hex(card.uuid.empty() ? node + '/' + card.pciAddress.str() : card.uuid.str()).substr(0, 20));
}

// The order is total, so what is dropped once is dropped again, and no write follows from it.
void trim(CardHistory& history, const std::vector<CardIncident>& stored) {
  const auto weight = [](const CardIncident& one) {
    return std::tuple(one.severity, !one.ended, one.began, one.node, one.code, one.xid);
  };
  std::ranges::sort(history.incidents, std::greater(), weight);
  std::map<std::pair<std::string, bool>, std::size_t> counts;
  for (CardIncident& one : std::exchange(history.incidents, {})) {
    const bool isFailure = one.severity == Severity::Failed;
    const auto isIt = [&](const CardIncident& other) { return other.began == one.began && other.code == one.code; };
    if (++counts[{one.node, isFailure}] <= (isFailure ? kFailuresKept : kEventsKept) &&
        history.incidents.size() < kIncidentsKept) {
      history.incidents.push_back(std::move(one));
    } else if (isFailure && std::ranges::any_of(stored, isIt)) {
      ++history.forgotten;
    }
  }
  std::ranges::sort(history.incidents, {},
                    [](const CardIncident& one) { return std::tie(one.began, one.node, one.code, one.xid); });
}

// One node's histories, while they are changed.
class Drafts {
 public:
  Drafts(std::string node, const RepairInputs& inputs) : node_(std::move(node)), inputs_(inputs) {
    for (const auto& history : inputs.historiesOn(node_)) drafts_.emplace(history->name, *history);
  }

  void forEach(FunctionRef<void(const CardId&, CardIncident&)> visit) {
    for (auto& [name, history] : drafts_) {
      for (CardIncident& one : history.incidents) {
        if (one.node == node_) visit({history.uuid, one.pciAddress}, one);
      }
    }
  }

  /// Null if it cannot be had.
  CardHistory* historyOf(const CardId& card) {
    const std::string name = historyName(card, node_);
    if (!drafts_.contains(name) && drafts_.size() >= kHistoriesOfNode) return nullptr;
    const auto stored = inputs_.histories.find(name);
    if (stored != inputs_.histories.end() && !stored->second->error.empty()) return nullptr;
    return &drafts_
                .try_emplace(name, stored != inputs_.histories.end() ? *stored->second
                                                                     : CardHistory{.name = name, .uuid = card.uuid})
                .first->second;
  }

  std::vector<CardHistory> changed() && {
    std::vector<CardHistory> histories;
    for (auto& [name, history] : drafts_) {
      const auto stored = inputs_.histories.find(name);
      const CardHistory before = stored != inputs_.histories.end() ? *stored->second : CardHistory();
      trim(history, before.incidents);
      if (history != before) histories.push_back(std::move(history));
    }
    return histories;
  }

 private:
  const std::string node_;
  const RepairInputs& inputs_;
  std::map<std::string, CardHistory> drafts_;
};

class Recorder {
 public:
  Recorder(const ledger::NodeLedger& node, const RepairInputs& inputs, WallTime now)
      : node_(node),
        state_(*node.state),
        health_(health::assess(node, now)),
        now_(now),
        drafts_(node.node().name, inputs) {
    if (const NodeReport* report = state_.report(); report != nullptr && report->health) log_ = report->health->log;
  }

  std::vector<CardHistory> run() && {
    for (const Finding& finding : health_.findings) {
      if (isIncident(finding)) noteStanding(finding);
    }
    drafts_.forEach([&](const CardId& card, CardIncident& one) { endIfOver(card, one); });
    Names endings;
    for (const Incident& one : log_.incidents) endings.insert(one.clearedBy);
    endings.erase("");
    for (const std::string& ending : endings) {
      for (const Finding& finding : health::failuresEndedBy(log_, ending)) noteMissed(finding, ending);
    }
    if (const auto repair = repairOf(node_.node()))
      drafts_.forEach([&](const CardId& card, CardIncident& one) { addSteps(*repair, card, one); });
    return std::move(drafts_).changed();
  }

 private:
  // A failure that the log repeats within one boot is one incident.
  [[nodiscard]] bool continues(const Finding& finding, const CardId& card, const CardIncident& one) const {
    if (!isSameCard(card, finding.card) || one.code != finding.code ||
        (one.xid && finding.xid && one.xid != finding.xid))
      return false;
    // Two sources date one event a little apart.
    const bool isSameTime =
        one.seen && finding.since &&
        (one.seen == finding.since || (one.ended == one.began && std::chrono::abs(*one.seen - *finding.since) < 1min));
    return isSameTime || (!one.ended && (!finding.latched || one.bootId == log_.bootId || log_.bootId.empty()));
  }

  void noteStanding(const Finding& finding) {
    bool isKnown = false;
    drafts_.forEach([&](const CardId& card, CardIncident& one) {
      if (!continues(finding, card, one)) return;
      isKnown = true;
      if (one.severity != Severity::Failed && finding.severity != Severity::Failed) return;
      // A remembered failure says less than was recorded.
      if (finding.remedy) describeIn(one, finding, one.remedy != finding.remedy || one.xid != finding.xid);
      one.ended.reset();
      one.endedBy.clear();
      addPresentHolders(finding, one);
    });
    if (isKnown || isPartOfFailure(finding)) return;
    drafts_.forEach([&](const CardId& card, CardIncident& one) {
      if (one.ended || !isSameCard(card, finding.card) || one.code != finding.code || one.xid != finding.xid) return;
      one.ended = std::max(one.began, byServersClock(finding.since.value_or(now_), state_));
      one.endedBy = health::kByReboot;
    });
    if (CardIncident* added = add(finding)) addPresentHolders(finding, *added);
  }

  // The lesser lines of a failure's burst become findings of their own once that failure has ended.
  bool isPartOfFailure(const Finding& finding) {
    bool isPart = false;
    drafts_.forEach([&](const CardId& card, const CardIncident& one) {
      isPart =
          isPart || (finding.severity != Severity::Failed && finding.since && one.severity == Severity::Failed &&
                     one.seen && isSameCard(card, finding.card) && std::chrono::abs(*finding.since - *one.seen) < 5s);
    });
    return isPart;
  }

  // Whoever holds a card while it is failed is hit, whenever it was given the card.
  void addPresentHolders(Finding finding, CardIncident& incident) const {
    if (finding.severity != Severity::Failed) return;
    finding.latched = false;
    const Finding located = health::locate(finding, health_.name, &node_, state_.external.get());
    for (const auto& [now, known] :
         {std::pair(&located.pods, &incident.pods), std::pair(&located.possiblePods, &incident.possiblePods)}) {
      for (const std::string& pod : *now) {
        if (isAmong(incident.pods, pod) || isAmong(*known, pod)) continue;
        // A pod's card may become known a moment after the pod.
        std::erase(incident.possiblePods, pod);
        known->size() < kMostPodsNamed ? known->push_back(pod) : void(incident.isLate = true);
      }
    }
  }

  // It came and went while no controller looked.
  void noteMissed(Finding finding, const std::string& ending) {
    for (const health::CardHealth& card : health_.cards) {
      if (card.id.matches(finding.card)) finding.card.complete(card.id);
    }
    const WallTime time = finding.since.value_or(now_);
    bool isKnown = !finding.since;
    drafts_.forEach([&](const CardId& card, const CardIncident& one) {
      const WallTime at = byServersClock(time, state_);
      isKnown =
          isKnown || (isSameCard(card, finding.card) && one.severity == Severity::Failed &&
                      at > one.began - health::kBurstLength && at < one.ended.value_or(at) + health::kBurstLength);
    });
    if (CardIncident* added = isKnown ? nullptr : add(finding)) {
      added->ended = std::max(now_, added->began);
      added->endedBy = ending;
      added->isLate = true;
      if (ending == health::kByReboot) added->bootId.clear();
    }
  }

  static void describeIn(CardIncident& incident, const Finding& finding, bool isNews) {
    incident.seen = finding.since;
    incident.severity = finding.severity;
    if (!isNews) return;
    if (finding.xid) incident.xid = finding.xid;
    incident.remedy = finding.remedy;
    incident.summary = printable(finding.summary, kMaxReportText);
    incident.evidence.clear();
    for (const std::string& line : finding.evidence) {
      if (incident.evidence.size() < 8) incident.evidence.push_back(printable(line, kMaxReportText));
    }
  }

  CardIncident* add(const Finding& finding) {
    CardHistory* history = drafts_.historyOf(finding.card);
    if (history == nullptr) return nullptr;
    for (const health::CardHealth& card : health_.cards) {
      if (!card.id.matches(finding.card)) continue;
      history->identity.complete(card.identity);
      if (history->product.empty()) history->product = printable(card.product, kMaxReportText);
    }
    const Finding located = health::locate(finding, health_.name, &node_, state_.external.get());
    const NodeReport* report = state_.report();
    CardIncident& incident = history->incidents.emplace_back(
        CardIncident{.node = health_.name,
                     .pciAddress = finding.card.pciAddress,
                     .code = finding.code,
                     .allCards = finding.allCards,
                     .began = finding.since ? byServersClock(*finding.since, state_) : now_,
                     .bootId = log_.bootId,
                     .driverVersion = report != nullptr && report->nvml ? report->nvml->driverVersion : "",
                     .pods = located.pods,
                     .possiblePods = located.possiblePods});
    describeIn(incident, finding, true);
    incident.isLate = !finding.since || now_ - incident.began > 2min;
    for (auto* pods : {&incident.pods, &incident.possiblePods}) {
      incident.isLate = incident.isLate || pods->size() > kMostPodsNamed;
      pods->resize(std::min(pods->size(), kMostPodsNamed));
    }
    if (finding.severity != Severity::Failed) incident.ended = incident.began;
    return &incident;
  }

  // It takes evidence: a card that nothing has read may have failed still.
  void endIfOver(const CardId& card, CardIncident& incident) const {
    const auto stands = [&](const Finding& one) {
      return one.severity == Severity::Failed && continues(one, card, incident);
    };
    if (incident.ended || std::ranges::any_of(health_.findings, stands)) return;
    const auto row = std::ranges::find_if(health_.cards, [&](const auto& one) { return one.id.matches(card); });
    const bool isHere = row != health_.cards.end();
    const bool isHeard = health::hasFreshHealth(state_, now_) || (state_.report() == nullptr && state_.external);
    if (!isHeard || (isHere ? row->verdict == health::Verdict::Unknown
                            : card.empty() && health_.verdict == health::Verdict::Unknown))
      return;
    const auto logged = std::ranges::find_if(log_.incidents, [&](const Incident& one) {
      return !one.clearedBy.empty() && one.bursts.back() == incident.seen;
    });
    incident.ended = std::max(now_, incident.began);
    incident.endedBy = !isHere && !card.empty()                            ? "the card's removal"
                       : isHere && row->verdict == health::Verdict::Failed ? "another failure"
                       : logged != log_.incidents.end()                    ? logged->clearedBy
                       : incident.bootId != log_.bootId                    ? std::string(health::kByReboot)
                                                                           : "good readings";
  }

  static void addSteps(const NodeRepair& repair, const CardId& card, CardIncident& incident) {
    const bool continuesHold =
        !incident.steps.empty() && incident.steps.back().kind == StepKind::Hold && repair.isRetry;
    const bool isOfIt =
        std::ranges::any_of(incident.steps, [&](const auto& one) { return one.at == repair.steps.front().at; }) ||
        continuesHold ||
        (incident.ended.value_or(WallTime::max()) >= repair.steps.front().at &&
         (!repair.isOver() || incident.began <= repair.step().at));
    if (incident.severity != Severity::Failed || !includes(repair.cards, card) || !isOfIt) return;
    for (const RepairStep& step : repair.steps) {
      const auto known = std::ranges::find(incident.steps, step.at, &RepairStep::at);
      if (known != incident.steps.end()) {
        if (!step.result.empty()) known->result = step.result;
      } else if (incident.steps.empty() || step.at > incident.steps.back().at) {
        incident.steps.push_back(step);
      }
    }
    while (incident.steps.size() > kMostStepsKept) incident.steps.erase(incident.steps.begin());
  }

  const ledger::NodeLedger& node_;
  const NodeState& state_;
  const health::NodeHealth health_;
  const WallTime now_;
  LogDigest log_;
  Drafts drafts_;
};

}  // namespace

WallTime byServersClock(WallTime time, const NodeState& state) {
  return state.heartbeat ? time - state.heartbeat->clockSkew : time;
}

bool isIncident(const Finding& finding) {
  constexpr std::array kOfOthers{"xid-application", "amd-page-fault", "api-mismatch", "driver-error", "cleared"};
  return finding.severity == Severity::Failed || (finding.severity == Severity::Warning && finding.latched &&
                                                  finding.since && !isAmong(kOfOthers, finding.code));
}

bool mayHaveIncidents(const NodeState& state, const RepairInputs& inputs) {
  const NodeReport* report = state.report();
  const auto isCleared = [](const Incident& one) { return !one.clearedBy.empty(); };
  return !inputs.historiesOn(state.node->name).empty() || std::ranges::any_of(health::findingsOf(state), isIncident) ||
         (report != nullptr && report->health && std::ranges::any_of(report->health->log.incidents, isCleared));
}

std::vector<CardHistory> changedHistories(const ledger::NodeLedger& node, const RepairInputs& inputs, WallTime now) {
  return Recorder(node, inputs, now).run();
}

std::vector<CardHistory> changedHistories(const std::string& goneNode, const RepairInputs& inputs, WallTime now) {
  Drafts drafts(goneNode, inputs);
  drafts.forEach([&](const CardId&, CardIncident& one) {
    if (one.ended) return;
    one.ended = std::max(now, one.began);
    one.endedBy = "the Node's deletion";
  });
  return std::move(drafts).changed();
}

bool hasExpired(const CardHistory& history, WallTime now) {
  return history.error.empty() && std::ranges::all_of(history.incidents, [&](const CardIncident& one) {
           return one.ended && now - *one.ended > kHistoryLife;
         });
}

}  // namespace gpumuster::repair
