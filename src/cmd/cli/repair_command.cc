#include "cmd/cli/repair_command.h"

#include "base/backoff.h"
#include "base/log.h"
#include "base/loop.h"
#include "cmd/common/process.h"
#include "kube/lister.h"
#include "kube/writes.h"
#include "model/repair_json.h"

namespace gpumuster::cmd {
namespace {

constexpr int kMostTries = 5;

kube::ConfigSearch clusterOf(const Inputs& inputs) {
  return kube::ConfigSearch::fromEnvironment(inputs.sources.kubeconfig, inputs.sources.context);
}

// Says what it has done.
Result<std::string> resume(kube::Client& client) {
  for (int attempt = 1;; ++attempt) {
    const auto found =
        TRY(kube::listNow(client, kube::Collection::named(kindOf<RepairBudget>(), kRepairBudgetName), {}));
    if (found.empty() || !found.front().get<RepairBudget>().stoppedAt) return std::string("Repair is not stopped.\n");
    RepairBudget budget = found.front().get<RepairBudget>();
    const std::string reason = std::exchange(budget.stopReason, "");
    // The server's clock is known only to the second.
    budget.resumedAt = client.serverTime(systemClock()) + 1s;
    budget.stoppedAt.reset();
    const auto reply = client.call(kube::writeRecord(budget), {});
    if (reply) return fmt::format("Repair goes on. It had stopped since {}.\n", reason);
    if (reply.error().kind != ErrorKind::Conflict || attempt == kMostTries) return reply.error();
  }
}

// True once the controller has taken the request.
Result<bool> ask(kube::Client& client, const std::string& name) {
  const std::string key(kRepairRequestAnnotation);
  for (int attempt = 1;; ++attempt) {
    const Shared<Node> node = TRY(kube::readNodeNow(client, name, {}));
    if (!node) return sources::noSuchNode(name, "the cluster");
    const auto reply =
        kube::patchNode(client, *node, {.annotations = {{key, secondText(client.serverTime(systemClock()))}}}, {});
    if (reply) break;
    if (reply.error().kind != ErrorKind::Conflict || attempt == kMostTries) return reply.error();
  }
  const Deadline deadline = Deadline::after(10s);
  for (Backoff backoff(20ms, 1s, randomSeed()); !deadline.passed(); sleepFor(backoff.next(), {})) {
    const Shared<Node> node = TRY(kube::readNodeNow(client, name, {}));
    if (!node || !node->annotations.contains(key)) return true;
  }
  return false;
}

}  // namespace

Result<YesNo> runRepair(const RepairFlags& flags, const Presentation& presentation, const Targets& targets) {
  const Inputs& inputs = targets.each.front();
  if (targets.areSeveral) return invalid("a repair is for one cluster; give one --context");
  if (flags.resumes != flags.node.empty())
    return invalid("give a NODE, or else --resume; 'gpumuster repairs' lists the nodes");
  if ((flags.applies || flags.resumes) && (!inputs.sources.files.empty() || inputs.sources.local))
    return invalid("--apply and --resume write to the cluster, so they do not go with --from or --local");
  kube::Client client(clusterOf(inputs));
  Targets asked = targets;
  // What is asked for must be what was previewed, so no other server's word is taken.
  if (flags.applies || flags.resumes) asked.each.front().via = {};
  const Asker asker = askerFor(asked, [](const Inputs& one) { return readingAsker(one); });
  if (flags.resumes) {
    const std::string done = TRY(resume(client));
    const api::Answer repairs =
        presentation.format == api::Format::Table ? api::Answer() : TRY(asker(api::viewNamed("repairs"), {}, {}));
    TRY(repairs.write ? print(repairs, presentation) : print(done));
    return YesNo(true);
  }
  const auto preview = [&] { return asker(api::viewNamed("repair"), {{"node", flags.node}, {"gpu", flags.gpu}}, {}); };
  const api::Answer before = TRY(preview());
  const Json plan = api::treeOf(before.write);
  const bool isAskable =
      before.verdict == health::Verdict::Ok && (plan["state"] == "waiting" || plan["state"] == "held");
  if (!flags.applies || !isAskable) {
    if (flags.applies) log::warning("nothing was asked for");
    return printAndJudge(before, presentation);
  }
  const bool isTaken = TRY(ask(client, plan["node"].get<std::string>()));
  if (!isTaken) log::warning("the request stands, and no controller has taken it yet; see 'gpumuster repairs'");
  const api::Answer after = TRY(preview());
  TRY(print(after, presentation));
  return isTaken ? YesNo(true) : YesNo();
}

}  // namespace gpumuster::cmd
