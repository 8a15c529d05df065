#include "apps/controller/label_writer.h"

#include <algorithm>

#include "base/text.h"
#include "kube/writes.h"

namespace gpumuster::apps {
namespace {

// How long to wait for the watch to show a newer version before trying the old one again.
constexpr Duration kEchoTimeout = 10s;
constexpr Duration kStandbyPoll = 1s;
constexpr int kWritesAtOnce = 4;

}  // namespace

LabelWriter::LabelWriter(Surroundings surroundings, std::uint64_t seed)
    : around_(std::move(surroundings)), seed_(seed), pause_(10ms, 5s, seed) {}

void LabelWriter::start(Loops& loops) {
  for (int loop = 0; loop < kWritesAtOnce; ++loop) loops.start(*this, &work_);
}

void LabelWriter::touch(const std::string& node) {
  const std::scoped_lock lock(touching_);
  if (!allTouched_) touched_.insert(node);
  work_.notify();
}

void LabelWriter::touchAll() {
  markAllTouched();
  work_.notify();
}

void LabelWriter::markAllTouched() {
  const std::scoped_lock lock(touching_);
  allTouched_ = true;
  touched_.clear();
}

void LabelWriter::schedule(const std::string& node, Instant due) {
  const auto [entry, added] = dueByNode_.try_emplace(node, due);
  if (!added && entry->second <= due) return;
  queue_.erase({entry->second, node});
  queue_.emplace(entry->second = due, node);
}

void LabelWriter::scheduleTouched(Instant now) {
  std::unique_lock lock(touching_);
  const auto touched = std::exchange(touched_, {});
  const bool all = std::exchange(allTouched_, false);
  lock.unlock();

  for (const auto& name : touched) schedule(name, now);
  if (!all) return;
  for (const auto& state : around_.fleet.fleet()->nodes) schedule(state->node->name, now);
  // These may have gone in a relist.
  for (const auto& [name, memory] : memories_) schedule(name, now);
}

Duration LabelWriter::step(const std::stop_token& stop) {
  if (!around_.mayWrite()) {
    markAllTouched();
    hasBacklog_ = true;
    return kStandbyPoll;
  }
  Turn turn(deciding_);
  const Instant now = around_.clock.now();
  scheduleTouched(now);
  const auto untilDue = [&] {
    return queue_.empty() ? kUntilWoken : std::max(queue_.begin()->first, pausedUntil_) - now;
  };
  if (const Duration wait = untilDue(); wait > 0ms) {
    hasBacklog_ = false;
    return wait;
  }

  const std::string name = queue_.extract(queue_.begin()).value().second;
  dueByNode_.erase(name);
  hasBacklog_ = untilDue() <= 0ms;
  reconcile(name, turn, stop);
  return 0ms;
}

void LabelWriter::reconcile(const std::string& name, Turn& turn, const std::stop_token& stop) {
  if (const auto known = memories_.find(name); known != memories_.end() && known->second.isBeingWritten) return;
  // These are read first, so that the objects are at least as complete as the settings take them to be.
  const labels::Settings settings = around_.usableSettings();
  const auto state = around_.fleet.node(name);
  if (!state) {
    memories_.erase(name);
    around_.board.set(name, {});
    around_.problems.clear("label " + name);
    return;
  }
  const Node& node = *state->node;
  Memory& memory = memories_[name];
  if (node.resourceVersion == memory.supersededVersion && around_.clock.now() < memory.supersededAt + kEchoTimeout) {
    return schedule(name, memory.supersededAt + kEchoTimeout);
  }

  const labels::Plan plan = labeller_.plan(*state, *around_.fleet.labelInputs(), settings);
  around_.board.set(name, plan.wanted.problems, {ObjectKind::Node, "", name, node.uid});
  if (around_.dryRun) return print(node, plan.changes, memory);

  auto changes = labels::nextChanges(dueChanges(name, plan.changes, memory));
  const NodePatch patch = labels::patchFor(plan, node, changes);
  // Someone may fight over the records of ownership too.
  if (changes.empty() && !patch.empty()) {
    const auto& [key, value] = *patch.annotations.begin();
    changes = dueChanges(name, {{key, value, "", labels::Field::Annotation}}, memory);
  }
  if (!changes.empty()) return write(node, patch, changes, memory, turn, stop);
  around_.problems.clear("label " + name);
}

std::vector<labels::Change> LabelWriter::dueChanges(const std::string& node, std::vector<labels::Change> changes,
                                                    Memory& memory) {
  const Instant now = around_.clock.now();
  memory.contest.forgetOld(now);
  std::erase_if(changes, [&](const labels::Change& change) {
    const auto until = memory.contest.heldUntil(change, now);
    if (until) schedule(node, *until);
    return until.has_value();
  });
  return changes;
}

void LabelWriter::print(const Node& node, const std::vector<labels::Change>& changes, Memory& memory) const {
  std::string text;
  for (const auto& change : changes) {
    if (std::ranges::find(memory.printed, change) != memory.printed.end()) continue;
    text += printable(fmt::format("{}  {}  # {}", node.name, labels::describe(change, node), change.reason)) + '\n';
  }
  memory.printed = changes;
  if (!text.empty()) around_.dryRun(text);
}

void LabelWriter::write(const Node& node, const NodePatch& patch, const std::vector<labels::Change>& changes,
                        Memory& memory, Turn& turn, const std::stop_token& stop) {
  memory.isBeingWritten = true;
  turn.unlock();
  if (hasBacklog_) work_.notify();
  const auto reply = around_.api.call(kube::patchNode(node, patch), stop);
  turn.lock();
  memory.isBeingWritten = false;
  if (stop.stop_requested()) return;
  // After a conflict or a deletion too, the watch is about to bring the newer state.
  if (!reply && reply.error().kind != ErrorKind::Conflict && reply.error().kind != ErrorKind::NotFound) {
    return noteFailure(node, reply.error(), memory);
  }

  const Instant now = around_.clock.now();
  memory.supersededVersion = node.resourceVersion;
  memory.supersededAt = now;
  memory.retry.reset();
  pause_.reset();
  // Whatever touched it meanwhile was passed over.
  schedule(node.name, now);
  around_.problems.clear("label " + node.name);
  if (!reply) return;
  ++writes_;

  std::vector<std::string> described;
  for (const auto& change : changes) {
    if (!change.reason.empty()) described.push_back(labels::describe(change, node));
  }
  for (const auto& change : memory.contest.recordWrite(changes, now)) {
    log::warning(
        "{}: another writer keeps undoing the {} {}; backing off to one repair a minute. Stop that writer: it is "
        "often the tool that gpumuster replaces",
        node.name, labels::fieldName(change.field), change.key);
  }
  if (!described.empty()) log::info("labelled {}: {}", node.name, join(described, ", "));
}

void LabelWriter::noteFailure(const Node& node, const Error& error, Memory& memory) {
  around_.problems.raise("label " + node.name, error.message);
  if (!memory.retry) memory.retry.emplace(200ms, 30s, ++seed_);
  const Instant now = around_.clock.now();
  schedule(node.name, now + memory.retry->after(error));
  // A refusal of one node, as by an admission policy, must not hold up the others.
  const bool aboutThisNode =
      error.kind != ErrorKind::Throttled && contains(error.message, fmt::format("\"{}\"", node.name));
  if (!aboutThisNode) pausedUntil_ = now + pause_.after(error);
}

}  // namespace gpumuster::apps
