#include "controllers/repairer.h"

#include <algorithm>

#include "base/text.h"
#include "controllers/duties.h"
#include "kube/decode.h"
#include "kube/lister.h"
#include "ledger/ledger.h"
#include "model/repair_json.h"
#include "repair/preview.h"

namespace gpumuster::controllers {
namespace {

// Between two rounds of evictions, as kubectl's, and between two looks at a Job.
constexpr Duration kRound = 5s;

Duration timeUntilNextLook(const repair::Decision& decision, const Node& node, WallTime now) {
  const auto repair = repairOf(node);
  if (!repair || !repair->isActive()) return decision.waitsFor.empty() ? kUntilWoken : 1min;
  const WallTime settled = repair->step().at + repair::kSettling;
  return std::clamp<Duration>(
      std::min(settled > now ? settled : now + kRound, decision.deadline.value_or(now + kRound)) - now, 10ms, kRound);
}

}  // namespace

bool Repairer::isInCharge() const {
  return context_.mayWrite(options_.policy.level > RepairLevel::Off ? kRepairDuty : kCleanupDuty) &&
         context_.fleet.knows({kindOf<Heartbeat>(), kindOf<RepairBudget>(), kindOf<CardHistory>()});
}

Result<Shared<RepairBudget>> Repairer::write(const RepairBudget& budget, const std::stop_token& stop) const {
  const auto reply = context_.api.call(kube::writeRecord(budget), stop);
  if (!reply && reply.error().kind == ErrorKind::Conflict) return Shared<RepairBudget>();
  if (!reply)
    return kube::Collection::of(kindOf<RepairBudget>()).explain(reply.error()).in("cannot write the RepairBudget");
  return TRY(kube::decodeObject(kindOf<RepairBudget>(), *reply)).as<RepairBudget>();
}

Result<Duration> Repairer::reviewBudget(const std::optional<UnwatchedNode>& unwatched,
                                        const std::stop_token& stop) const {
  if (context_.dryRun || !isInCharge()) return 1s;
  const Shared<Fleet> fleet = context_.fleet.fleet();
  const RepairBudget stored = fleet->repairInputs->budget ? *fleet->repairInputs->budget : RepairBudget();
  if (!stored.error.empty())
    return invalid("the RepairBudget cannot be read: {}; delete it, and it is made anew", stored.error);
  const bool repairs = options_.policy.level > RepairLevel::Off;
  if (stored.policy.level > RepairLevel::Off && (!repairs || stored.policy.writer != options_.policy.writer) &&
      TRY(context_.isHeldIn(stored.policy.writer, kRepairDuty, stop))) {
    if (!repairs) return 30s;
    return unavailable("the controller in the namespace {} repairs too, and is left to it", stored.policy.writer);
  }

  const auto isGone = [&](const RepairSlot& slot) {
    const auto node = kube::readNodeNow(context_.api, slot.node, stop);
    return node && (!*node || (*node)->uid != slot.uid);
  };
  RepairBudget wanted = repair::reviewed(stored, options_, *fleet, isGone, context_.api.serverTime(context_.clock));
  wanted.unwatched = std::max(stored.unwatched, unwatched);
  if (wanted == stored) return repairs ? 30s : RepairBudget::kRenewal / 2;
  const Shared<RepairBudget> written = TRY(write(wanted, stop));
  if (written && wanted.stoppedAt && !stored.stoppedAt) {
    log::warning("{}", repair::describeStop(wanted));
    events_.add({{kindOf<RepairBudget>(), "", wanted.name},
                 "Repair",
                 "RepairStopped",
                 repair::describeStop(wanted),
                 true,
                 formatTimestamp(wanted.stoppedAt.value_or(WallTime()))});
  }
  return 1s;
}

void Repairer::announcePlan(const repair::Situation& situation, Memory& memory) const {
  std::vector<std::string> steps;
  std::string gist;
  for (const repair::PlannedStep& step : repair::previewOf(situation).steps) {
    if (step.at) continue;
    steps.push_back(fmt::format("{} ({})", nameOf(step.kind), step.detail));
    gist += nameOf(step.kind);
  }
  if (std::exchange(memory.announced, gist) == gist || steps.empty()) return;
  const std::string plan = printable("repair would " + join(steps, ", "));
  if (context_.dryRun) return context_.dryRun(fmt::format("{}  {}\n", situation.node().name, plan));
  log::info("{}: {}", situation.node().name, plan);
  events_.add({situation.node().reference(), "Repair", "RepairPlanned", plan, false, situation.node().resourceVersion});
}

void Repairer::announceWait(const Node& node, const std::string& reason, Memory& memory) const {
  if (std::exchange(memory.announced, reason) == reason || reason.empty()) return;
  log::info("{}: its repair waits: {}", node.name, reason);
  events_.add({node.reference(), "Repair", "RepairWaiting", reason, true});
}

Result<Shared<ledger::NodeLedger>> Repairer::readAfresh(const NodeState& state, const Fleet& fleet, PodUids& uids,
                                                        const std::stop_token& stop) const {
  const auto noteUid = [&](const Object& pod, std::string_view text) {
    const auto readUid = [&](json::Value uid) { uids[pod.key()] = uid.text(); };
    std::ignore = json::read(text, [&](json::Value root) { kube::visitAt(root, {"metadata", "uid"}, readUid); });
  };
  NodeState fresh = state;
  // In this order, a patch of that Node shows that it was still cordoned when its pods were listed.
  fresh.node = TRY(kube::readNodeNow(context_.api, state.node->name, stop));
  if (!fresh.node || fresh.node->uid != state.node->uid) return Shared<ledger::NodeLedger>();
  // Each kind has a watch of its own, so a recent heartbeat does not show that the report at hand is recent.
  const auto reports =
      TRY(kube::listNow(context_.api, kube::Collection::named(kindOf<StoredReport>(), state.node->name), stop));
  fresh.stored = reports.empty() ? nullptr : reports.front().as<StoredReport>();
  if (!fresh.stored) fresh.heartbeat = nullptr;
  fresh.pods.clear();
  for (const Object& pod :
       TRY(kube::listNow(context_.api, kube::Collection::podsOn(state.node->name), stop, noteUid))) {
    if (pod.get<Pod>().holdsResources()) fresh.pods.push_back(pod.as<Pod>());
  }
  return ledger::accountFor(std::make_shared<const NodeState>(std::move(fresh)), Catalog::builtIn(),
                            ledger::sharingConfigOf(fleet));
}

// A budget's refusal is no failure: the step's deadline deals with it.
Result<> Repairer::evict(const std::vector<Shared<Pod>>& pods, const PodUids& uids, const std::stop_token& stop) const {
  const Instant until = context_.clock.now() + kRound;
  Result<> outcome;
  for (const auto& pod : pods) {
    const std::string key = objectKey(pod->namespaceName, pod->name);
    if (!isInCharge() || context_.clock.now() > until) break;
    const auto uid = uids.find(key);
    if (uid == uids.end()) continue;
    const auto reply =
        context_.api.call(kube::evictPod({kindOf<Pod>(), pod->namespaceName, pod->name, uid->second}), stop);
    const ErrorKind kind = reply ? ErrorKind::NotFound : reply.error().kind;
    if (reply) log::info("{}: evicted {}", pod->nodeName, key);
    if (kind != ErrorKind::NotFound && kind != ErrorKind::Conflict && kind != ErrorKind::Throttled)
      outcome = reply.error().in("cannot evict " + key);
  }
  return outcome;
}

Result<Duration> Repairer::carryOut(const repair::Decision& decision, const Node& node, const PodUids& uids,
                                    Memory& memory, const std::stop_token& stop) const {
  if (!decision.evictions.empty()) {
    memory.evictsAt = context_.clock.now() + kRound;
    TRY(evict(decision.evictions, uids, stop));
  }
  if (decision.patch.empty() || !isInCharge())
    return timeUntilNextLook(decision, node, context_.api.serverTime(context_.clock));
  const auto reply = kube::patchNode(context_.api, node, decision.patch, stop);
  if (TRY(memory.lastWrite.note(node, reply, context_.clock.now())) && decision.begins) {
    const auto& [kind, at, detail, result] = *decision.begins;
    const std::string_view name = nameOf(kind);
    log::write(kind == StepKind::Hold ? log::Level::Warning : log::Level::Info,
               fmt::format("{}: repair: {}: {}", node.name, name, detail));
    events_.add({node.reference(), "Repair", fmt::format("Repair{}{}", upperCase(name.substr(0, 1)), name.substr(1)),
                 detail, kind == StepKind::Hold, formatTimestamp(at)});
  }
  return LastWrite::kEchoTimeout;
}

Result<Duration> Repairer::advance(const ledger::NodeLedger& ledger, const Fleet& fleet, Memory& memory,
                                   const std::stop_token& stop) const {
  const auto now = [&] { return context_.api.serverTime(context_.clock); };
  const RepairLevel level = options_.policy.level;
  if (!isInCharge()) return 5s;
  if (level == RepairLevel::Plan || (context_.dryRun && level > RepairLevel::Off))
    announcePlan({ledger, fleet, RepairBudget{.policy = options_.policyFor(0)}, now()}, memory);
  Shared<RepairBudget> budget = fleet.repairInputs->budget;
  if (context_.dryRun || !budget || !budget->error.empty() || !options_.lieBehind(budget->policy)) return kUntilWoken;
  if (level >= RepairLevel::Drain && !context_.fleet.knows({kindOf<DaemonSet>()}))
    return unavailable("repair needs to list the DaemonSets, to see kured's lock");
  if (const Duration wait = memory.lastWrite.timeUntilEcho(ledger.node(), context_.clock.now()); wait > 0ms)
    return wait;

  memory.settlesAt =
      ledger.node().cordoned ? std::min(memory.settlesAt, context_.clock.now() + repair::kSettling) : Instant::max();
  repair::Decision decision = repair::nextStep({ledger, fleet, *budget, now()});
  if (level >= RepairLevel::Drain) announceWait(ledger.node(), decision.deadline ? "" : decision.waitsFor, memory);
  if (decision.claim) {
    budget = TRY(write(*decision.claim, stop));
    if (!budget) return 1s;
    decision = repair::nextStep({ledger, fleet, *budget, now()});
  }
  std::optional<repair::JobOutcome> outcome;
  if (const auto repair = repairOf(ledger.node()); decision.needsJob && repair && options_.job) {
    outcome = TRY(options_.job->run(context_.api, options_.policy.writer, ledger.node(), *repair,
                                    budget->policy.stepTimeout, stop));
    decision = repair::nextStep({ledger, fleet, *budget, now()}, outcome);
  }
  if (!decision.needsFreshEvidence()) return carryOut(decision, ledger.node(), {}, memory, stop);

  const Instant dueAt = decision.evictions.empty() ? memory.settlesAt : std::max(memory.settlesAt, memory.evictsAt);
  if (context_.clock.now() < dueAt) return dueAt - context_.clock.now();
  PodUids uids;
  const WallTime asked = context_.clock.wallTime();
  const Shared<ledger::NodeLedger> fresh = TRY(readAfresh(*ledger.state, fleet, uids, stop));
  // A machine that was suspended meanwhile holds old news.
  if (!fresh || std::chrono::abs(context_.clock.wallTime() - asked) > 2 * kRound) return 1s;
  if (repairOf(fresh->node()) != repairOf(ledger.node())) outcome.reset();
  return carryOut(repair::nextStep({*fresh, fleet, *budget, now()}, outcome), fresh->node(), uids, memory, stop);
}

}  // namespace gpumuster::controllers
