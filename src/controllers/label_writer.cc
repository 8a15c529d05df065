#include "controllers/label_writer.h"

#include <algorithm>

#include "base/text.h"
#include "kube/writes.h"

namespace gpumuster::controllers {
namespace {

constexpr Duration kStandbyPoll = 1s;
constexpr int kLabelWorkers = 5;

// Leaves out the repairs that must wait for their turn, and shortens `wait` to the first such turn.
std::vector<labels::Change> dueChanges(std::vector<labels::Change> changes, labels::LabelConflictBackoff& conflicts,
                                       Instant now, Duration& wait) {
  conflicts.forgetOld(now);
  std::erase_if(changes, [&](const labels::Change& change) {
    const auto until = conflicts.heldUntil(change, now);
    if (until) wait = std::min(wait, *until - now);
    return until.has_value();
  });
  return changes;
}

}  // namespace

LabelWriter::LabelWriter(ControllerContext context, std::uint64_t seed)
    : queue(
          context.clock, kLabelWorkers,
          [this](const std::string& name, const std::stop_token& stop) { return reconcile(name, stop); }, seed),
      context_(std::move(context)) {
  touch("");
}

bool LabelWriter::mayWrite() const {
  return std::ranges::any_of(labels::kFamilyNames, context_.holds) && context_.fleet.readiness();
}

void LabelWriter::sweep() {
  const Shared<Fleet> fleet = context_.fleet.fleet();
  for (const auto& state : fleet->nodes) queue.add(state->node->name, WorkQueue::Priority::Low);
  // These may have gone in a relist.
  const std::scoped_lock lock(deciding_);
  for (const auto& [name, memory] : memories_) queue.add(name, WorkQueue::Priority::Low);
}

Result<Duration> LabelWriter::reconcile(const std::string& name, const std::stop_token& stop) {
  if (!mayWrite()) {
    if (!owesSweep_.exchange(true)) touch("");
    return name.empty() ? kStandbyPoll : kUntilWoken;
  }
  if (name.empty()) {
    owesSweep_ = false;
    sweep();
    return kUntilWoken;
  }
  auto outcome = label(name, stop);
  if (outcome) {
    context_.problems.clear("label " + name);
  } else if (!stop.stop_requested()) {
    context_.problems.raise("label " + name, outcome.error().message);
  }
  return outcome;
}

Result<Duration> LabelWriter::label(const std::string& name, const std::stop_token& stop) {
  std::unique_lock turn(deciding_);
  // These are read first, so that the objects are at least as complete as the settings take them to be.
  const labels::Settings settings = context_.usableSettings();
  const auto state = context_.fleet.node(name);
  if (!state) {
    memories_.erase(name);
    context_.board.set(name, {});
    return kUntilWoken;
  }
  const Node& node = *state->node;
  Memory& memory = memories_[name];
  const Instant now = context_.clock.now();
  if (const Duration wait = memory.lastWrite.timeUntilEcho(node, now); wait > 0ms) return wait;

  const labels::Plan plan = labeller_.plan(*state, *context_.fleet.labelInputs(), settings);
  context_.board.set(name, plan.wanted.problems, node.reference());
  if (context_.dryRun) {
    print(node, plan.changes, memory);
    return kUntilWoken;
  }

  Duration wait = kUntilWoken;
  auto changes = labels::nextChanges(dueChanges(plan.changes, memory.conflicts, now, wait));
  const NodePatch patch = labels::patchFor(plan, node, changes);
  // Someone may fight over the records of ownership too.
  if (changes.empty() && !patch.empty()) {
    const auto& [key, value] = *patch.annotations.begin();
    changes = dueChanges({{key, value, "", labels::Field::Annotation}}, memory.conflicts, now, wait);
  }
  if (changes.empty()) return wait;

  // The queue gives this node to no other worker meanwhile.
  turn.unlock();
  const auto reply = kube::patchNode(context_.api, node, patch, stop);
  if (TRY(memory.lastWrite.note(node, reply, context_.clock.now()))) noteWrite(node, changes, memory);
  return LastWrite::kEchoTimeout;
}

void LabelWriter::print(const Node& node, const std::vector<labels::Change>& changes, Memory& memory) const {
  std::string text;
  for (const auto& change : changes) {
    if (std::ranges::find(memory.printed, change) != memory.printed.end()) continue;
    text += printable(fmt::format("{}  {}  # {}", node.name, labels::describe(change, node), change.reason)) + '\n';
  }
  memory.printed = changes;
  if (!text.empty()) context_.dryRun(text);
}

void LabelWriter::noteWrite(const Node& node, const std::vector<labels::Change>& changes, Memory& memory) {
  ++writes_;
  std::vector<std::string> described;
  for (const auto& change : changes) {
    if (!change.reason.empty()) described.push_back(labels::describe(change, node));
  }
  for (const auto& change : memory.conflicts.recordWrite(changes, context_.clock.now())) {
    log::warning(
        "{}: another writer keeps undoing the {} {}; backing off to one repair a minute. Stop that writer: it is "
        "often the tool that gpumuster replaces, or a controller in another namespace",
        node.name, labels::fieldName(change.field), change.key);
  }
  if (!described.empty()) log::info("labelled {}: {}", node.name, join(described, ", "));
}

}  // namespace gpumuster::controllers
