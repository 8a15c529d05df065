#include "controllers/health_tracker.h"

#include <algorithm>

#include "controllers/duties.h"

namespace gpumuster::controllers {
namespace {

// A report goes stale without any event.
constexpr Duration kHealthReview = 15s;
constexpr Duration kYieldPoll = 500ms;

}  // namespace

HealthTracker::HealthTracker(ControllerContext context, HealthOptions options, HealthWriter& writer,
                             std::function<bool()> shouldYield)
    : context_(std::move(context)), options_(options), writer_(writer), shouldYield_(std::move(shouldYield)) {
  writer_.onTaintRefused = [this](const std::string& node) {
    const std::scoped_lock lock(mutex_);
    newlyRefused_.insert(node);
    work_.notify();
  };
}

void HealthTracker::announce(const health::NodeHealth& health, Entry& entry) const {
  const Names before = std::exchange(entry.announced, {});
  for (const Finding& finding : health.findings) {
    const std::string key = fmt::format("{} {} {} {}", finding.code, finding.card.name(), finding.xid.value_or(0),
                                        severityName(finding.severity));
    if (finding.severity == Severity::Info || !entry.announced.insert(key).second || before.contains(key)) continue;
    context_.board.events.add(
        {entry.state->node->reference(), "Diagnose", health::reasonFor(finding),
         fmt::format("{}: {}. Next: {}", severityName(finding.severity), health::describe(finding), finding.action),
         true, finding.since ? formatTimestamp(*finding.since) : ""});
  }
}

void HealthTracker::touch(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  touched_.insert(node);
  work_.notify();
}

void HealthTracker::noteHeartbeat(const std::string& node) {
  std::unique_lock lock(mutex_);
  const bool matters = node.empty() || stale_.contains(node);
  lock.unlock();
  if (matters) touch(node);
}

void HealthTracker::notePods(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  if (node.empty() ? gated_.empty() : !gated_.contains(node)) return;
  node.empty() ? touched_.insert(gated_.begin(), gated_.end()) : void(touched_.insert(node));
  work_.notify();
}

// The event that is waited for may have come since the state was read, so a new member is looked at once more.
void HealthTracker::follow(Names& nodes, const std::string& name, bool isWanted) {
  const std::scoped_lock lock(mutex_);
  if (!isWanted) {
    nodes.erase(name);
  } else if (nodes.insert(name).second) {
    touched_.insert(name);
    work_.notify();
  }
}

bool HealthTracker::refresh(const Shared<NodeState>& state, WallTime now) {
  const std::string& name = state->node->name;
  Entry& entry = entries_[name];
  const bool isFresh = health::hasFreshHealth(*state, now);
  const Shared<NodeState> before = std::exchange(entry.state, state);
  if (std::exchange(entry.isFresh, isFresh) == isFresh && !entry.wantsTaint && before && before->node == state->node &&
      before->stored == state->stored && before->external == state->external &&
      before->deletedReport == state->deletedReport && (isFresh || before->heartbeat == state->heartbeat))
    return false;
  follow(stale_, name, !isFresh);
  const auto standing = [&entry](const Shared<NodeState>& one) {
    return std::tuple(entry.hasCards, entry.wantsTaint, one && one->node->hasTaint(kFailedTaint));
  };
  const auto stood = standing(before);
  const health::NodeHealth health = health::assess(*state, now);
  entry.condition = health::conditionFor(*state, health, now);
  entry.failures = health::failuresToRecord(*state);
  entry.hasCards = !health.cards.empty();
  entry.wantsTaint = role_.taint && health::wantsTaint(*state->node, health);
  entry.gate = entry.wantsTaint ? health::gateFor(*state, health, context_.fleet.labelInputs()->daemonSets)
                                : health::TaintGate();
  follow(gated_, name, entry.wantsTaint);
  // Until they are allotted, a taint that is there stays.
  entry.getsTaint = entry.wantsTaint && (before ? entry.getsTaint : state->node->hasTaint(kFailedTaint));
  announce(health, entry);
  tellWriter(entry);
  return standing(state) != stood;
}

void HealthTracker::refreshTouched() {
  std::unique_lock lock(mutex_);
  Names touched = std::exchange(touched_, {});
  Names newlyRefused = std::exchange(newlyRefused_, {});
  lock.unlock();
  const WallTime now = context_.api.serverTime(context_.clock);
  const std::size_t wereRefused = refused_.size();
  refused_.merge(newlyRefused);
  bool taintsMayMove = refused_.size() != wereRefused;
  if (touched.contains("") || context_.clock.now() >= reviewAt_) {
    reviewAt_ = context_.clock.now() + kHealthReview;
    taintsMayMove = !std::exchange(refused_, {}).empty();
    const auto fleet = context_.fleet.fleet();
    for (const auto& state : fleet->nodes) taintsMayMove = refresh(state, now) || taintsMayMove;
    touched.clear();
    for (const auto& [name, entry] : entries_) {
      if (entries_.size() > fleet->nodes.size() && !fleet->node(name)) touched.insert(name);
    }
  }
  for (const std::string& name : touched) {
    if (const auto state = context_.fleet.node(name)) {
      taintsMayMove = refresh(state, now) || taintsMayMove;
      continue;
    }
    taintsMayMove = entries_.erase(name) > 0 || taintsMayMove;
    unmarked_.erase(name);
    writer_.forget(name);
    const std::scoped_lock forgetting(mutex_);
    stale_.erase(name);
    gated_.erase(name);
  }
  if (taintsMayMove) allotTaints();
}

void HealthTracker::allotTaints() {
  std::vector<Entry*> failed;
  std::int64_t withCards = 0;
  for (auto& [name, entry] : entries_) {
    withCards += entry.hasCards ? 1 : 0;
    if (entry.wantsTaint) failed.push_back(&entry);
  }
  const auto hasTaint = [](const Entry* entry) { return entry->state->node->hasTaint(kFailedTaint); };
  // Those that have the taint keep their places, so that it does not wander.
  std::ranges::stable_sort(failed, {}, [&](const Entry* entry) {
    return hasTaint(entry) ? 0 : refused_.contains(entry->state->node->name) ? 2 : 1;
  });
  const std::int64_t room = health::shareOf(withCards, options_.maxPercent);
  for (std::int64_t place = 0; Entry * entry : failed) {
    const bool getsTaint = place++ < room;
    if (std::exchange(entry->getsTaint, getsTaint) != getsTaint) tellWriter(*entry);
  }
  tainted_ = std::ranges::count_if(failed, hasTaint);
  untainted_ = std::ssize(failed) - tainted_;

  if (std::exchange(hasSpared_, std::ssize(failed) > room) || !hasSpared_) return;
  const Node& spared = *failed[static_cast<std::size_t>(room)]->state->node;
  const std::string note =
      fmt::format("{} has failed and is not tainted, because --max-withheld allows only {}% of the GPU nodes to be",
                  spared.name, options_.maxPercent);
  log::warning("{}", note);
  context_.board.events.add({spared.reference(), "Diagnose", "TaintingLimited", note});
}

health::HealthUpdate HealthTracker::updateFor(const Entry& entry) const {
  health::HealthUpdate update{entry.state->node, home_, entry.failures, role_.condition, role_.taint};
  if (role_.condition || role_.cleanup) update.condition = role_.condition ? entry.condition : Condition();
  if (role_.taint || role_.cleanup) update.isTainted = entry.getsTaint;
  update.gate = entry.gate;
  return update;
}

void HealthTracker::tellWriter(const Entry& entry) {
  const Node& node = *entry.state->node;
  const health::HealthUpdate update = updateFor(entry);
  const bool canWait =
      node.health.status.empty() && entry.condition.status != "False" && !update.changesTaint() && !context_.dryRun;
  unmarked_.erase(node.name);
  if (update.areOnNode() || canWait) writer_.forget(node.name);
  if (update.areOnNode()) return;
  canWait ? void(unmarked_.insert(node.name)) : writer_.want(node.name, update, WorkQueue::Priority::High);
}

void HealthTracker::startOver() {
  for (const auto& [name, entry] : entries_) writer_.forget(name);
  entries_.clear();
  unmarked_.clear();
  refused_.clear();
  reviewAt_ = {};
  hasSpared_ = false;
  tainted_ = untainted_ = 0;
  const std::scoped_lock lock(mutex_);
  touched_.clear();
  stale_.clear();
  gated_.clear();
}

Duration HealthTracker::step(const std::stop_token& /*stop*/) {
  Role role{context_.mayWrite(kConditionDuty), context_.mayWrite(kTaintDuty), context_.mayWrite(kCleanupDuty)};
  // Without the heartbeats every report would look stale.
  if (!context_.fleet.knows({kindOf<Heartbeat>()})) role = {};
  const Role before = std::exchange(role_, role);
  if (role == Role() || role.taint != before.taint) startOver();
  if (role == Role()) return 1s;
  if (role != before) {
    home_ = context_.settings().homeNamespace;
    for (const auto& [name, entry] : entries_) tellWriter(entry);
  }
  refreshTouched();
  if (!unmarked_.empty() && shouldYield_()) return kYieldPoll;
  for (const std::string& name : std::exchange(unmarked_, {}))
    writer_.want(name, updateFor(entries_.at(name)), WorkQueue::Priority::Low);
  return reviewAt_ - context_.clock.now();
}

void HealthTracker::writeMetrics(MetricsText& metrics) const {
  metrics.family(
      "gpumuster_failed_nodes",
      "With --taint-failed, failed nodes by whether they have the taint. One lacks it beyond --max-withheld, "
      "or while its write is refused.");
  metrics.sample(tainted_, {{"tainted", "true"}});
  metrics.sample(untainted_, {{"tainted", "false"}});
}

}  // namespace gpumuster::controllers
