#include "controllers/repair_loop.h"

#include <algorithm>

#include "controllers/duties.h"
#include "kube/lister.h"
#include "ledger/ledger.h"
#include "model/health_record.h"
#include "model/repair_json.h"
#include "repair/incidents.h"

namespace gpumuster::controllers {
namespace {

// Keys that no node can have.
constexpr const char* kAllNodesKey = "/all";
constexpr const char* kHistoriesKey = "/histories";
constexpr const char* kReviewKey = "/budget";

// Empty for a node that repair has nothing to do with.
std::string standingOf(const NodeState& state, const RepairInputs& inputs) {
  const Node& node = *state.node;
  const NodeReport* report = state.report();
  std::string standing;
  for (const Failure& failure : report != nullptr ? failuresIn(*report) : std::vector<Failure>())
    standing += failure.code;
  const auto isPaused = [](const auto& label) { return label.second == kPausedForReset; };
  if (const auto repair = repairOf(node);
      repair && (!repair->isOver() || repair->isDismissed || std::ranges::any_of(node.labels, isPaused)))
    standing += fmt::format(" {} {} {}", repair->number, repair->isHeld(), repair->isOver());
  if (node.annotations.contains(kRepairRequestAnnotation)) standing += " requested";
  if (inputs.budget && inputs.budget->slotOf(node.name) != nullptr)
    standing += fmt::format(" slot {} {}", node.uid, repairOf(node).value_or(NodeRepair()).number);
  return standing;
}

}  // namespace

RepairLoop::RepairLoop(ControllerContext context, cluster::ClusterWatch& watch, const RepairOptions& options,
                       std::function<bool()> isLeader, std::uint64_t seed)
    : context_(std::move(context)),
      level_(options.policy.level),
      job_(level_ >= RepairLevel::Drain ? options.job : std::nullopt),
      isLeader_(std::move(isLeader)),
      repairer_(context_, options, events_),
      incidents_(context_, events_),
      queue_(
          context_.clock, level_ >= RepairLevel::Drain ? 4 : 1,
          [this](const std::string& key, const std::stop_token& stop) { return reconcile(key, stop); }, seed) {
  watch.addAuxiliary(kube::Use::Repair);
  if (level_ >= RepairLevel::Drain) watch.add(kindOf<DaemonSet>());
  subscribe(watch.fleet());
}

void RepairLoop::subscribe(cluster::LiveFleet& fleet) {
  using Change = cluster::LiveFleet::Change;
  fleet.subscribe({kindOf<Node>(), kindOf<StoredReport>()},
                  [this](const Change& change) { change.isOfList ? touchAll() : queue_.add(change.node); });
  // Every other kind's list is announced too, and would cost a walk of the fleet for nothing.
  const std::vector departing{kindOf<Node>(), kindOf<StoredReport>(), kindOf<Heartbeat>(), kindOf<Pod>()};
  fleet.subscribe(departing, [this, departing](const Change& change) {
    if (std::ranges::count(departing, change.kind) > 0) noteForDepartures(change);
  });
  // Another leader may have written it from an old report.
  fleet.subscribe({kindOf<CardHistory>()}, [this](const Change& change) {
    if (change.kind == kindOf<CardHistory>()) queue_.add(kHistoriesKey, WorkQueue::Priority::Low);
  });
  fleet.subscribe({kindOf<Pod>(), kindOf<Heartbeat>()}, [this](const Change& change) {
    const std::scoped_lock lock(mutex_);
    if (followed_.contains(change.node)) queue_.add(change.node);
  });
  fleet.subscribe(
      {kindOf<RepairBudget>(), kindOf<Medik8sMaintenance>(), kindOf<NvidiaMaintenance>(), kindOf<DaemonSet>()},
      [this](const Change&) {
        queue_.add(kReviewKey);
        const auto budget = context_.fleet.repairInputs()->budget;
        for (const RepairSlot& slot : budget ? std::span(budget->slots) : std::span<const RepairSlot>())
          queue_.add(slot.node, WorkQueue::Priority::Low);
        const std::scoped_lock lock(mutex_);
        for (const auto& [name, entry] : followed_) queue_.add(name, WorkQueue::Priority::Low);
      });
}

void RepairLoop::noteForDepartures(const cluster::LiveFleet::Change& change) {
  const WallTime now = context_.api.serverTime(context_.clock);
  const std::scoped_lock lock(departing_);
  const auto before = departures_.latest();
  if (change.isOfList) {
    departures_.note(*context_.fleet.fleet(), now);
  } else {
    departures_.note(change.node, context_.fleet.node(change.node).get(), now);
  }
  if (departures_.latest() != before) queue_.add(kReviewKey);
}

void RepairLoop::start(Loops& loops) {
  queue_.start(loops);
  if (!context_.dryRun) events_.start(loops, context_.api, context_.clock);
}

void RepairLoop::touchAll() {
  queue_.add(kReviewKey);
  queue_.add(kAllNodesKey, WorkQueue::Priority::Low);
}

bool RepairLoop::records() const {
  return !context_.dryRun && (isLeader_() || context_.holds(kRepairDuty)) && context_.fleet.readiness() &&
         context_.fleet.knows({kindOf<Heartbeat>(), kindOf<CardHistory>()});
}

// It reads the whole fleet, so a burst of failures gets few of them.
Result<Duration> RepairLoop::review(const std::stop_token& stop) {
  const Instant now = context_.clock.now();
  if (now < reviewsAt_) return reviewsAt_ - now;
  reviewsAt_ = now + 250ms;
  if (level_ > RepairLevel::Off && context_.mayWrite(kRepairDuty) &&
      context_.fleet.repairInputs()->unlisted.contains(kindOf<RepairBudget>()) &&
      !context_.fleet.knows({kindOf<RepairBudget>()}))
    return unavailable("repair needs to list the RepairBudgets; grant that as the chart or deploy/rbac.yaml does");
  if (!repairer_.isInCharge()) return 30s;
  std::unique_lock lock(departing_);
  const auto unwatched = departures_.latest();
  lock.unlock();
  const Duration wait = TRY(repairer_.reviewBudget(unwatched, stop));
  if (job_ && !context_.dryRun) {
    TRY(job_->tryOut(context_.api, context_.settings().homeNamespace, stop)
            .in("the Job of --repair-job cannot be made"));
    job_.reset();
  }
  if (records()) TRY(incidents_.deleteExpired(stop));
  return wait;
}

Result<Duration> RepairLoop::reconcileNode(const std::string& name, const std::stop_token& stop) {
  if (!records() && !repairer_.isInCharge()) return kUntilWoken;
  const Shared<NodeState> state = context_.fleet.node(name);
  const Fleet fleet = context_.fleet.withoutNodes();
  const RepairInputs& inputs = *fleet.repairInputs;
  const std::string standing = state ? standingOf(*state, inputs) : "";

  std::unique_lock lock(mutex_);
  const auto entry = standing.empty() ? followed_.end() : followed_.try_emplace(name).first;
  const bool isNews =
      standing.empty() ? followed_.erase(name) > 0 : std::exchange(entry->second.standing, standing) != standing;
  lock.unlock();

  Result<Duration> outcome = kUntilWoken;
  const bool hasIncidents = state ? repair::mayHaveIncidents(*state, inputs) : !inputs.historiesOn(name).empty();
  const auto ledger = state && (hasIncidents || !standing.empty())
                          ? ledger::accountFor(state, Catalog::builtIn(), ledger::sharingConfigOf(fleet))
                          : nullptr;
  if (!standing.empty()) outcome = repairer_.advance(*ledger, fleet, entry->second.memory, stop);
  if (isNews && (level_ >= RepairLevel::Drain || (inputs.budget && !inputs.budget->slots.empty())))
    queue_.add(kReviewKey);
  if (!hasIncidents || !records()) return outcome;
  const auto recorded = incidents_.record(name, ledger.get(), inputs, stop);
  return !outcome ? outcome : !recorded ? recorded : std::min(*outcome, *recorded);
}

Result<Duration> RepairLoop::reconcile(const std::string& key, const std::stop_token& stop) {
  if (key == kHistoriesKey) {
    const Instant now = context_.clock.now();
    if (now < sweepsAt_) return sweepsAt_ - now;
    sweepsAt_ = now + 10s;
  }
  if (key == kAllNodesKey || key == kHistoriesKey) {
    if (!records() && !repairer_.isInCharge()) return kUntilWoken;
    const Shared<Fleet> fleet = context_.fleet.fleet();
    const RepairInputs& inputs = *fleet->repairInputs;
    for (const auto& state : fleet->nodes) {
      if (repair::mayHaveIncidents(*state, inputs) || !standingOf(*state, inputs).empty())
        queue_.add(state->node->name, WorkQueue::Priority::Low);
    }
    for (const auto& [name, histories] : inputs.historiesByNode) queue_.add(name, WorkQueue::Priority::Low);
    return kUntilWoken;
  }
  auto outcome = key == kReviewKey ? review(stop) : reconcileNode(key, stop);
  if (outcome) {
    context_.problems.clear("repair " + key);
  } else if (!stop.stop_requested()) {
    context_.problems.raise("repair " + key, outcome.error().message);
  }

  return outcome;
}

}  // namespace gpumuster::controllers
