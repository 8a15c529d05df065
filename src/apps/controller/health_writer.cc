#include "apps/controller/health_writer.h"

#include <algorithm>

#include "base/text.h"
#include "kube/writes.h"
#include "triage/marks.h"

namespace gpumuster::apps {
namespace {

// A report goes stale without any event.
constexpr Duration kHealthReview = 15s;
// For the watch to show a write.
constexpr Duration kHealthEcho = 5s;
// While a write is held back.
constexpr Duration kHealthRetry = 500ms;
// After this long at writing, it looks again for something more urgent.
constexpr Duration kWritingSpell = 50ms;
constexpr std::size_t kMostInASpell = 100;

ObjectReference referenceTo(const Node& node) { return {ObjectKind::Node, "", node.name, node.uid}; }

NodePatch taintPatch(const Node& node, bool tainted, WallTime now) {
  NodePatch patch{.taints = node.taints};
  std::erase_if(*patch.taints, [](const Taint& taint) { return taint.key == kFailedTaint; });
  if (tainted) patch.taints->push_back({std::string(kFailedTaint), "true", "NoSchedule", formatTimestamp(now)});
  return patch;
}

}  // namespace

void HealthWriter::announce(const triage::NodeHealth& health, Entry& entry) const {
  const Names before = std::exchange(entry.announced, {});
  for (const Fault& fault : health.faults) {
    const std::string key =
        fmt::format("{} {} {} {}", fault.code, fault.card.name(), fault.xid.value_or(0), severityName(fault.severity));
    if (fault.severity == Severity::Info || !entry.announced.insert(key).second || before.contains(key)) continue;
    around_.board.events.add(
        {referenceTo(*entry.state->node), "Diagnose", triage::reasonFor(fault),
         fmt::format("{}: {}. Next: {}", severityName(fault.severity), triage::describe(fault), fault.action), true,
         fault.since ? formatTimestamp(*fault.since) : ""});
  }
}

void HealthWriter::touch(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  touched_.insert(node);
  work_.notify();
}

void HealthWriter::noteHeartbeat(const std::string& node) {
  std::unique_lock lock(mutex_);
  const bool matters = node.empty() || stale_.contains(node);
  lock.unlock();
  if (matters) touch(node);
}

bool HealthWriter::refresh(const Shared<NodeState>& state, WallTime now) {
  const std::string& name = state->node->name;
  Entry& entry = entries_[name];
  const bool isFresh = triage::hasFreshHealth(*state, now);
  const Shared<NodeState> before = std::exchange(entry.state, state);
  if (std::exchange(entry.isFresh, isFresh) == isFresh && before && before->node == state->node &&
      before->stored == state->stored && before->witnessed == state->witnessed)
    return false;
  {
    const std::scoped_lock lock(mutex_);
    // A heartbeat may have come since the state was read, so the node is looked at once more.
    if (isFresh) {
      stale_.erase(name);
    } else if (stale_.insert(name).second) {
      touched_.insert(name);
      work_.notify();
    }
  }
  const auto standing = [&entry](const Shared<NodeState>& one) {
    return std::tuple(entry.hasCards, entry.wantsTaint, one && one->node->hasTaint(kFailedTaint));
  };
  const auto stood = standing(before);
  const triage::NodeHealth health = triage::assess(*state, now);
  entry.condition = options_.writesCondition ? triage::conditionFor(*state, health, now) : Condition();
  entry.hasCards = !health.cards.empty();
  entry.wantsTaint = options_.taints && triage::wantsTaint(*state->node, health);
  announce(health, entry);
  judge(entry);
  return standing(state) != stood;
}

void HealthWriter::refreshTouched() {
  std::unique_lock lock(mutex_);
  Names touched = std::exchange(touched_, {});
  lock.unlock();
  const WallTime now = around_.clock.wallTime();
  bool taintsMayMove = false;
  if (touched.contains("") || around_.clock.now() >= reviewAt_) {
    reviewAt_ = around_.clock.now() + kHealthReview;
    const auto fleet = around_.fleet.fleet();
    for (const auto& state : fleet->nodes) taintsMayMove = refresh(state, now) || taintsMayMove;
    touched.clear();
    for (const auto& [name, entry] : entries_) {
      if (entries_.size() > fleet->nodes.size() && !fleet->node(name)) touched.insert(name);
    }
  }
  for (const std::string& name : touched) {
    if (const auto state = around_.fleet.node(name)) {
      taintsMayMove = refresh(state, now) || taintsMayMove;
      continue;
    }
    taintsMayMove = entries_.erase(name) > 0 || taintsMayMove;
    wrong_.erase(name);
    unmarked_.erase(name);
    const std::scoped_lock forgetting(mutex_);
    stale_.erase(name);
  }
  if (taintsMayMove) allotTaints();
}

// Those that have the taint keep their places, so that it does not wander.
void HealthWriter::allotTaints() {
  const auto withCards = std::ranges::count_if(entries_, [](const auto& entry) { return entry.second.hasCards; });
  std::int64_t room = triage::shareOf(withCards, options_.maxPercent);
  std::vector<const Node*> spared;
  std::int64_t tainted = 0;
  for (const bool hasIt : {true, false}) {
    for (auto& [name, entry] : entries_) {
      if (entry.state->node->hasTaint(kFailedTaint) != hasIt) continue;
      const bool getsTaint = entry.wantsTaint && room-- > 0;
      if (std::exchange(entry.getsTaint, getsTaint) != getsTaint) judge(entry);
      tainted += getsTaint ? 1 : 0;
      if (entry.wantsTaint && !getsTaint) spared.push_back(entry.state->node.get());
    }
  }
  tainted_ = tainted;
  if (spared_.exchange(std::ssize(spared)) > 0 || spared.empty()) return;
  const std::string note =
      fmt::format("{} has failed and is not tainted, because --max-withheld allows only {}% of the GPU nodes to be",
                  spared.front()->name, options_.maxPercent);
  log::warning("{}", note);
  around_.board.events.add({referenceTo(*spared.front()), "Diagnose", "TaintingLimited", note});
}

void HealthWriter::judge(const Entry& entry) {
  const Node& node = *entry.state->node;
  const bool isRight = node.health == entry.condition && node.hasTaint(kFailedTaint) == entry.getsTaint;
  const bool canWait = node.health.status.empty() && entry.condition.status != "False" && !entry.getsTaint;
  wrong_.erase(node.name);
  unmarked_.erase(node.name);
  if (!isRight) (canWait && !around_.dryRun ? unmarked_ : wrong_).insert(node.name);
}

Result<> HealthWriter::mend(Entry& entry, const std::stop_token& stop) {
  const Node& node = *entry.state->node;
  const Condition& wanted = entry.condition;
  const std::string conditionText =
      wanted.status.empty() ? fmt::format("- condition {}", kHealthCondition)
                            : fmt::format("condition {}={}  # {}", kHealthCondition, wanted.status, wanted.message);
  const std::string taintText = fmt::format("{} taint {}:NoSchedule", entry.getsTaint ? '+' : '-', kFailedTaint);
  const bool isOfCondition = node.health != wanted;
  if (around_.dryRun) {
    std::string text = isOfCondition ? fmt::format("{}  {}\n", node.name, conditionText) : "";
    if (node.hasTaint(kFailedTaint) != entry.getsTaint) text += fmt::format("{}  {}\n", node.name, taintText);
    if (std::exchange(entry.printed, text) != text) around_.dryRun(text);
    return {};
  }
  const WallTime now = around_.clock.wallTime();
  const auto reply = around_.api.call(isOfCondition ? kube::patchHealthCondition(node, wanted, now)
                                                    : kube::patchNode(node, taintPatch(node, entry.getsTaint, now)),
                                      stop);
  entry.writtenVersion = node.resourceVersion;
  entry.quietUntil = around_.clock.now() + kHealthEcho;
  // After a conflict or a deletion too, the watch is about to bring the newer state.
  if (!reply)
    return reply.error().kind == ErrorKind::Conflict || reply.error().kind == ErrorKind::NotFound ? Result<>()
                                                                                                  : reply.error();
  ++writes_;
  log::info("{}: {}", node.name, isOfCondition ? conditionText : taintText);
  if (node.health.status == "False" && wanted.status == "True")
    around_.board.events.add(
        {referenceTo(node), "Diagnose", "GPURecovered", "no card has failed any more", false, node.resourceVersion});
  return {};
}

Duration HealthWriter::step(const std::stop_token& stop) {
  // Without the heartbeats every report would look stale.
  if (!around_.mayWrite() || !around_.fleet.knows({ObjectKind::Heartbeat})) {
    entries_.clear();
    wrong_.clear();
    unmarked_.clear();
    reviewAt_ = {};
    tainted_ = spared_ = 0;
    const std::scoped_lock lock(mutex_);
    touched_.clear();
    stale_.clear();
    return 1s;
  }
  if (const Instant now = around_.clock.now(); now < pausedUntil_) return pausedUntil_ - now;
  refreshTouched();
  return wrong_.empty() && unmarked_.empty() ? reviewAt_ - around_.clock.now() : mendSome(stop);
}

Duration HealthWriter::mendSome(const std::stop_token& stop) {
  const Instant started = around_.clock.now();
  std::vector<Entry*> entries;
  const auto gather = [&](const Names& names, std::size_t most) {
    for (auto name = names.begin(); name != names.end() && entries.size() < most; ++name) {
      Entry& entry = entries_.at(*name);
      const bool awaitsEcho = entry.state->node->resourceVersion == entry.writtenVersion && started < entry.quietUntil;
      if (!awaitsEcho) entries.push_back(&entry);
    }
  };
  gather(wrong_, SIZE_MAX);
  if (!shouldYield_()) gather(unmarked_, kMostInASpell);
  std::ranges::stable_partition(entries, [](const Entry* one) { return one->condition.status == "False"; });
  const Instant spellEnds = around_.clock.now() + (around_.dryRun ? kUntilWoken : kWritingSpell);
  for (Entry* entry : entries) {
    if (around_.clock.now() > spellEnds) return 0ms;
    if (!around_.dryRun && !entry->turns.take(started)) continue;
    const auto mended = mend(*entry, stop);
    if (stop.stop_requested()) return 0ms;
    if (!mended) {
      around_.problems.raise("health", "cannot mark a Node's health: " + mended.error().message);
      const Duration wait = pause_.after(mended.error());
      pausedUntil_ = around_.clock.now() + wait;
      return wait;
    }
    around_.problems.clear("health");
    pause_.reset();
  }
  return around_.dryRun ? kHealthReview : kHealthRetry;
}

void HealthWriter::writeMetrics(MetricsText& metrics) const {
  metrics.family("gpumuster_failed_nodes",
                 "With --taint-failed, failed nodes by whether they are tainted or are beyond --max-withheld.");
  metrics.sample(tainted_, {{"tainted", "true"}});
  metrics.sample(spared_, {{"tainted", "false"}});
}

}  // namespace gpumuster::apps
