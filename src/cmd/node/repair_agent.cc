#include "cmd/node/repair_agent.h"

#include <algorithm>

#include "base/text.h"
#include "health/checks/maintenance.h"
#include "model/repair_json.h"

namespace gpumuster::cmd {
namespace {

// The most that may lie between a reading and an action: of NVML, and of the Node.
constexpr Duration kFreshReading = 10s;
constexpr Duration kFreshNode = 5s;
// For the GPU operator's components to stop, which hold the card open.
constexpr Duration kBusyFor = 2min;

// Empty unless the request is no longer wanted.
std::string whyUnwanted(const Node& node) {
  if (node.isExemptFromRepair()) return fmt::format("the Node has the label {}", kNoRepairLabel);
  const auto repair = repairOf(node);
  return repair && repair->isWithdrawn ? "the request was withdrawn" : "";
}

}  // namespace

RepairAgent::RepairAgent(Parts parts, RepairLevel level)
    : parts_(std::move(parts)), level_(level), bootId_(parts_.actuator.bootId()) {
  parts_.publisher.setRepair({level_, bootId_});
}

std::optional<RepairAttempt> RepairAgent::openRequest(const Shared<Node>& node, const RepairSection& said) const {
  const auto repair = node && node->cordoned ? repairOf(*node) : std::nullopt;
  const RepairAttempt* request = repair ? repair->request() : nullptr;
  if (request == nullptr || bootId_.empty() || repair->bootId != bootId_ || said.request == request->at ||
      (repair->ownsCordon && node->isCordonShared))
    return std::nullopt;
  return *request;
}

void RepairAgent::holdDriver(bool holds) {
  if (holdsDriver_.exchange(holds) != holds) parts_.rescan();
}

Duration RepairAgent::answer(std::string_view outcome, const std::string& message) {
  holdDriver(false);
  log::write(outcome == kRequestDone ? log::Level::Info : log::Level::Warning,
             fmt::format("the controller's request is {}: {}", outcome, message));
  parts_.publisher.setRepair({level_, bootId_, work_.request, std::string(outcome), printable(message, 400)});
  return kUntilWoken;
}

std::string RepairAgent::whyDeclined(const RepairAttempt& request, const Publisher::Knowledge& known) const {
  if (request.kind == StepKind::Reboot && level_ < RepairLevel::Reboot) return "this daemon may not reboot";
  if (parts_.api.serverTime(parts_.clock) - request.at > kRequestLife) return "the request is too old";
  const auto stands = [&](const CardId& card) {
    return std::ranges::any_of(known.failedCards, [&](const CardId& one) { return one == card || one.matches(card); });
  };
  return std::ranges::any_of(request.cards, stands) ? "" : "the failure has ended";
}

Duration RepairAgent::resetCards(const RepairAttempt& request, const std::stop_token& stop) {
  holdDriver(true);
  const Instant givesUpAt = *(work_.givesUpAt = work_.givesUpAt.value_or(parts_.clock.now() + kBusyFor));
  for (const CardId& card : request.cards) {
    if (findCard(work_.reset, card) != nullptr) continue;
    const auto outcome = parts_.actuator.reset(card.uuid, stop);
    if (stop.stop_requested()) return 0ms;
    if (!outcome && (outcome.error().kind != ErrorKind::Conflict || parts_.clock.now() >= givesUpAt))
      return answer(kRequestFailed, outcome.error().message);
    if (!outcome) {
      work_.triesAt = parts_.clock.now() + 2s;
      return 2s;
    }
    parts_.health.noteReset(card, parts_.clock.wallTime());
    work_.reset.push_back(card);
  }
  work_.doneAt = parts_.clock.wallTime();
  holdDriver(false);
  return 1s;
}

Duration RepairAgent::act(const RepairAttempt& request, const Publisher::Knowledge& known,
                          const std::stop_token& stop) {
  // The watch may lag, so the server has the last word.
  const auto asked = std::pair(parts_.clock.now(), parts_.clock.wallTime());
  const auto node = kube::readNodeNow(parts_.api, known.node->name, stop);
  const Duration age =
      std::max(parts_.clock.now() - asked.first, std::chrono::abs(parts_.clock.wallTime() - asked.second));
  if (!node || age > kFreshNode || openRequest(*node, known.repair) != request ||
      !health::otherWorkOn(**node).empty() || !whyUnwanted(**node).empty()) {
    work_.triesAt = parts_.clock.now() + 2s;
    return 2s;
  }
  if (request.kind == StepKind::Reset) return resetCards(request, stop);
  log::warning("rebooting, as the controller asks");
  const auto outcome = parts_.actuator.reboot(stop);
  // The machine's shutdown ends the command too.
  if (stop.stop_requested()) return 0ms;
  return outcome ? answer(kRequestDone, "the reboot was called") : answer(kRequestFailed, outcome.error().message);
}

Duration RepairAgent::step(const std::stop_token& stop) {
  const auto known = parts_.publisher.knowledge();
  const auto request = known ? openRequest(known->node, known->repair) : std::nullopt;
  if (!known || !request) {
    holdDriver(false);
    return known ? kUntilWoken : 1s;
  }
  if (work_.request != request->at) work_ = {request->at};
  const Instant now = parts_.clock.now();
  if (const std::string reason = work_.doneAt ? "" : whyUnwanted(*known->node); !reason.empty())
    return answer(work_.reset.empty() ? kRequestDeclined : kRequestFailed, reason);
  if (now < work_.triesAt) return work_.triesAt - now;
  if (work_.givesUpAt && !work_.doneAt)
    return now < *work_.givesUpAt + 10s ? act(*request, *known, stop)
                                        : answer(kRequestFailed, "the reset could not be tried again in time");

  // Before an action, it shows that the failure stands. After a reset, it is what the report will say of the card.
  const bool isFresh = std::chrono::abs(parts_.clock.wallTime() - known->readAt) <= kFreshReading &&
                       (!work_.doneAt || known->readAt > *work_.doneAt);
  if (work_.doneAt && isFresh) return answer(kRequestDone, "the reset is done");
  if (const std::string reason = work_.doneAt ? "" : whyDeclined(*request, *known); !reason.empty())
    return answer(kRequestDeclined, reason);
  if (isFresh) return act(*request, *known, stop);
  if (now >= rescansAt_) {
    rescansAt_ = now + kFreshReading / 2;
    parts_.rescan();
  }
  return 200ms;
}

}  // namespace gpumuster::cmd
