#include "apps/controller/health_writer.h"

#include "apps/controller/duties.h"
#include "kube/writes.h"

namespace gpumuster::apps {
namespace {

constexpr int kHealthWorkers = 3;
// How often to look whether the controller that answers for a mark still runs.
constexpr Duration kDeferral = 5s;

std::string conditionText(const Condition& wanted) {
  return wanted.status.empty() ? fmt::format("- condition {}", kHealthCondition)
                               : fmt::format("condition {}={}  # {}", kHealthCondition, wanted.status, wanted.message);
}

std::string taintText(bool isWanted) {
  return fmt::format("{} taint {}:NoSchedule", isWanted ? '+' : '-', kFailedTaint);
}

NodePatch::Entries recordPatch(const Node& node, const HealthRecord& record) {
  const std::string text = encodeHealthRecord(record);
  if (text == labelValue(node.annotations, kHealthRecordAnnotation)) return {};
  return {{std::string(kHealthRecordAnnotation), text.empty() ? std::nullopt : std::optional(text)}};
}

}  // namespace

HealthWriter::HealthWriter(Surroundings surroundings, std::uint64_t seed)
    : queue(
          surroundings.clock, kHealthWorkers,
          [this](const std::string& name, const std::stop_token& stop) { return reconcile(name, stop); }, seed),
      around_(std::move(surroundings)) {}

void HealthWriter::want(const std::string& node, const triage::Marks& marks, WorkQueue::Priority priority) {
  const std::scoped_lock lock(mutex_);
  wanted_.insert_or_assign(node, marks);
  queue.add(node, priority);
}

void HealthWriter::forget(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  if (wanted_.erase(node) > 0 || (memories_.contains(node) && !around_.fleet.node(node))) queue.add(node);
}

Result<Duration> HealthWriter::reconcile(const std::string& name, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto wanted = wanted_.find(name);
  if (wanted == wanted_.end()) {
    if (!around_.fleet.node(name)) memories_.erase(name);
    around_.problems.clear("health " + name);
    return kUntilWoken;
  }
  const triage::Marks marks = wanted->second;
  Memory& memory = memories_[name];
  lock.unlock();

  auto outcome = mark(*marks.node, marks, memory, stop);
  if (outcome) {
    around_.problems.clear("health " + name);
  } else if (!stop.stop_requested()) {
    around_.problems.raise("health " + name, "cannot mark a Node's health: " + outcome.error().message);
  }
  return outcome;
}

// Without a name in the record, a mark that this controller is not to write may be one that a replica is.
Result<bool> HealthWriter::isAnothers(std::string writer, const char* duty, const std::stop_token& stop) {
  const std::string home = around_.settings().homeNamespace;
  if (writer.empty()) writer = home;
  if (writer == home && around_.holds(duty)) return false;
  const bool isHeld = TRY(around_.isHeldIn(writer, duty, stop));
  const std::string subject = fmt::format("{} in {}", duty, writer);
  if (isHeld && writer != home) {
    around_.problems.raise(subject,
                           fmt::format("the controller in the namespace {} writes the health {} too, and judges "
                                       "otherwise; its marks are left as they are while it runs",
                                       writer, duty));
  } else {
    around_.problems.clear(subject);
  }
  return isHeld;
}

// One patch at most is made, since the next needs the version that it gives. A mark that is refused does not keep the
// other from being written.
Result<Duration> HealthWriter::mark(const Node& node, const triage::Marks& marks, Memory& memory,
                                    const std::stop_token& stop) {
  if (around_.dryRun) {
    print(node, marks, memory);
    return kUntilWoken;
  }
  const Instant now = around_.clock.now();
  if (const Duration wait = std::max(memory.lastWrite.timeUntilEcho(node, now), memory.turns.timeUntilTurn(now));
      wait > 0ms)
    return wait;
  const auto mayWrite = [&](const char* duty) { return around_.mayWrite(duty) || around_.mayWrite(kCleanupDuty); };
  if (!mayWrite(kConditionDuty) && !mayWrite(kTaintDuty)) return 1s;

  const HealthRecord record = readHealthRecord(node);
  Result<Duration> outcome = kDeferral;
  if (marks.changesCondition() && mayWrite(kConditionDuty)) {
    const bool isDeferred =
        marks.worsensCondition() ? false : TRY(isAnothers(record.conditionWriter, kConditionDuty, stop));
    const auto written = isDeferred ? Result<>() : writeCondition(node, marks, memory, stop);
    if (!isDeferred && written) return LastWrite::kEchoTimeout;
    if (!written) outcome = written.error();
  }
  if (marks.changesTaint() && mayWrite(kTaintDuty)) {
    const bool isDeferred = marks.isTainted == true ? false : TRY(isAnothers(record.taintWriter, kTaintDuty, stop));
    if (!isDeferred) {
      TRY(writeTaint(node, marks, memory, stop));
      return LastWrite::kEchoTimeout;
    }
  }
  const NodePatch patch{.annotations =
                            recordPatch(node, marks.settled(record, node.health, node.hasTaint(kFailedTaint)))};
  if (!outcome || patch.empty()) return outcome;
  TRY(send(node, kube::patchNode(node, patch), memory, stop));
  return LastWrite::kEchoTimeout;
}

Result<bool> HealthWriter::send(const Node& node, const kube::Call& call, Memory& memory, const std::stop_token& stop) {
  const auto reply = around_.api.call(call, stop);
  const Instant now = around_.clock.now();
  if (!TRY(memory.lastWrite.note(node, reply, now))) return false;
  ++writes_;
  const bool wasHeldBack = memory.turns.take(now) && memory.turns.timeUntilTurn(now) > 0ms;
  if (wasHeldBack) {
    around_.problems.raise("marks " + node.name,
                           fmt::format("{}: its health marks keep changing, and are now written once in 30 s; look for "
                                       "a fault that comes and goes, or for another writer",
                                       node.name));
  } else {
    around_.problems.clear("marks " + node.name);
  }
  return true;
}

Result<> HealthWriter::writeCondition(const Node& node, const triage::Marks& marks, Memory& memory,
                                      const std::stop_token& stop) {
  const Condition wanted = marks.condition.value_or(Condition());
  HealthRecord record = readHealthRecord(node);
  // Only a failure, or a condition that someone has undone, is worth an annotation.
  const bool isClaimed = wanted.status == "False" || (!wanted.status.empty() && memory.lastCondition == wanted);
  record.conditionWriter = isClaimed ? marks.writer : "";
  const auto annotations = recordPatch(node, marks.settled(record, wanted, node.hasTaint(kFailedTaint)));
  const WallTime now = around_.api.serverTime(around_.clock);
  if (!TRY(send(node, kube::patchHealthCondition(node, wanted, now, annotations), memory, stop))) return {};
  memory.lastCondition = wanted;
  log::info("{}: {}", node.name, conditionText(wanted));
  if (node.health.status == "False" && wanted.status == "True") {
    around_.board.events.add({{ObjectKind::Node, "", node.name, node.uid},
                              "Diagnose",
                              "GPURecovered",
                              "no card has failed any more",
                              false,
                              node.resourceVersion});
  }
  return {};
}

Result<> HealthWriter::writeTaint(const Node& node, const triage::Marks& marks, Memory& memory,
                                  const std::stop_token& stop) {
  const bool isWanted = marks.isTainted == true;
  HealthRecord record = readHealthRecord(node);
  record.taintWriter = isWanted ? marks.writer : "";
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [](const Taint& taint) { return taint.key == kFailedTaint; });
  const std::string now = formatTimestamp(around_.api.serverTime(around_.clock));
  if (isWanted) taints.push_back({std::string(kFailedTaint), "true", "NoSchedule", now});
  const NodePatch patch{.annotations = recordPatch(node, marks.settled(record, node.health, isWanted)),
                        .taints = taints};
  const auto sent = send(node, kube::patchNode(node, patch), memory, stop);
  if (!sent && isWanted && onTaintRefused) onTaintRefused(node.name);
  if (TRY(Result<bool>(sent))) log::info("{}: {}", node.name, taintText(isWanted));
  return {};
}

void HealthWriter::print(const Node& node, const triage::Marks& marks, Memory& memory) const {
  std::string text;
  if (marks.changesCondition())
    text += fmt::format("{}  {}\n", node.name, conditionText(marks.condition.value_or(Condition())));
  if (marks.changesTaint()) text += fmt::format("{}  {}\n", node.name, taintText(marks.isTainted == true));
  if (std::exchange(memory.printed, text) != text && !text.empty()) around_.dryRun(text);
}

}  // namespace gpumuster::apps
