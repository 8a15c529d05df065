#include "apps/controller/health_writer.h"

#include <algorithm>

#include "base/text.h"
#include "kube/writes.h"
#include "triage/marks.h"

namespace gpumuster::apps {
namespace {

// A report goes stale without any event.
constexpr Duration kHealthReview = 5s;
// After this long at writing, it looks again for something more urgent.
constexpr Duration kWritingSpell = 50ms;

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

void HealthWriter::refresh(const Shared<NodeState>& state, Entry& entry, WallTime now) {
  const bool isFresh = triage::hasFreshHealth(*state, now);
  const Shared<NodeState> before = std::exchange(entry.state, state);
  if (std::exchange(entry.isFresh, isFresh) == isFresh && before && before->node == state->node &&
      before->stored == state->stored && before->witnessed == state->witnessed)
    return;
  const triage::NodeHealth health = triage::assess(*state, now);
  entry.condition = options_.writesCondition ? triage::conditionFor(*state, health, now) : Condition();
  entry.hasCards = !health.cards.empty();
  entry.wantsTaint = options_.taints && triage::wantsTaint(*state->node, health);
  announce(health, entry);
}

// Those that have the taint keep their places, so that it does not wander.
void HealthWriter::allotTaints(const std::vector<Entry*>& entries) {
  std::int64_t room = triage::shareOf(std::ranges::count_if(entries, &Entry::hasCards), options_.maxPercent);
  std::vector<const Node*> spared;
  std::int64_t tainted = 0;
  for (const bool hasIt : {true, false}) {
    for (Entry* entry : entries) {
      if (entry->state->node->hasTaint(kFailedTaint) != hasIt) continue;
      entry->getsTaint = entry->wantsTaint && room-- > 0;
      tainted += entry->getsTaint ? 1 : 0;
      if (entry->wantsTaint && !entry->getsTaint) spared.push_back(entry->state->node.get());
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

bool HealthWriter::isRight(const Entry& entry) {
  const Node& node = *entry.state->node;
  return node.health == entry.condition && node.hasTaint(kFailedTaint) == entry.getsTaint;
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
  entry.quietUntil = around_.clock.now() + kHealthReview;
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
  if (!around_.mayWrite()) {
    entries_.clear();
    tainted_ = spared_ = 0;
    return 1s;
  }
  const Instant started = around_.clock.now();
  if (started < pausedUntil_) return pausedUntil_ - started;
  // Set first, so that a heartbeat which arrives during this pass is not missed.
  awaitsHeartbeat_ = true;
  const auto fleet = around_.fleet.fleet();
  const WallTime now = around_.clock.wallTime();
  std::vector<Entry*> entries;
  bool awaits = false;
  for (const auto& state : fleet->nodes) {
    Entry& entry = *entries.emplace_back(&entries_[state->node->name]);
    refresh(state, entry, now);
    awaits = awaits || (!entry.isFresh && state->report() != nullptr && state->report()->health);
  }
  awaitsHeartbeat_ = awaits;
  if (entries_.size() > entries.size())
    std::erase_if(entries_, [&](const auto& entry) { return !fleet->node(entry.first); });
  allotTaints(entries);

  std::erase_if(entries, [&](const Entry* one) {
    return isRight(*one) || (one->state->node->resourceVersion == one->writtenVersion && started < one->quietUntil);
  });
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
  return kHealthReview;
}

void HealthWriter::writeMetrics(MetricsText& metrics) const {
  metrics.family("gpumuster_failed_nodes",
                 "With --taint-failed, failed nodes by whether they are tainted or are beyond --max-withheld.");
  metrics.sample(tainted_, {{"tainted", "true"}});
  metrics.sample(spared_, {{"tainted", "false"}});
}

}  // namespace gpumuster::apps
