#include "api/records/plan.h"

#include "api/job_selection.h"
#include "base/text.h"
#include "model/queue_objects.h"

namespace gpumuster::api {

using plan::Blocker;
using plan::Move;
using plan::Plan;

Record<Move> moveRecord() {
  return Record<Move>("Move", "A pod that is evicted, and a node that has room for it.")
      .field("namespace", [](const Move& it) { return it.pod->namespaceName; })
      .field("pod", [](const Move& it) { return it.pod->name; })
      .field("from", [](const Move& it) { return it.pod->nodeName; })
      .field("to", &Move::to, "The scheduler may choose another.")
      .field("harms", &Move::harms,
             "It has `no-controller` if nothing makes the pod anew, `unknown-controller` if that is not known, and "
             "`local-data` if files are lost.");
}

Record<Plan> planRecord() {
  const auto ofPod = [](auto Pod::* member) {
    return [member](const Blocker& it) { return known(it.pod != nullptr ? it.pod->*member : ""); };
  };
  const auto blocker = Record<Blocker>("Blocker", "Something that stands in a plan's way.")
                           .field("code", &Blocker::code, "It never changes.")
                           .field("namespace", ofPod(&Pod::namespaceName))
                           .field("pod", ofPod(&Pod::name))
                           .field("node", ofPod(&Pod::nodeName))
                           .field("summary", &Blocker::summary)
                           .field("action", [](const Blocker& it) { return known(it.action); });
  const auto unchecked =
      Record<fit::Unchecked>().field("check", &fit::Unchecked::check).field("reason", &fit::Unchecked::reason);
  return Record<Plan>()
      .field("fits", &Plan::fits, "It is true only if nothing blocks the plan, and null when undecided.")
      .list("moves", &Plan::moves, moveRecord())
      .list("blockers", &Plan::blockers, blocker)
      .field("commands", &Plan::commands, "For a POSIX shell, in this order. gpumuster runs none of them.")
      .list("unchecked", &Plan::unchecked, unchecked);
}

Printout planText(const std::string& headline, const Plan& plan, const std::string& more, Format format) {
  Printout printout{sentence(headline, format), {{"NAMESPACE", "POD", "FROM", "TO", "HARM"}}};
  for (const Move& move : plan.moves)
    printout.table.rows.push_back({move.pod->namespaceName,
                                   move.pod->name,
                                   move.pod->nodeName,
                                   move.to,
                                   {join({move.harms.begin(), move.harms.end()}, ", "), Tone::Doubtful}});
  std::string& text = printout.after;
  if (!plan.blockers.empty()) text += heading("Blockers", format);
  for (const Blocker& one : plan.blockers)
    text += advice(fmt::format("{}: {}{}", one.code,
                               one.pod != nullptr ? fmt::format("{}/{} on {}: ", one.pod->namespaceName, one.pod->name,
                                                                one.pod->nodeName)
                                                  : "",
                               one.summary),
                   one.action, format);
  text += more;
  if (!plan.commands.empty()) text += heading("Commands, none of which has been run", format);
  // A block that is indented by four is code in Markdown, whatever it holds.
  for (const std::string& command : plan.commands)
    text += (format == Format::Markdown ? "    " : "  ") + command + '\n';
  if (!plan.unchecked.empty()) text += heading("Not checked", format);
  for (const fit::Unchecked& one : plan.unchecked) text += listItem(one.reason, format);
  return printout;
}

health::Verdict concludePlan(Plan& plan, const ViewContext& context) {
  constexpr std::size_t kMaxUnchecked = 20;
  const Fleet& fleet = *context.fleet;
  Names kinds;
  bool hasClaims = false;
  for (const Move& move : plan.moves) {
    if (isAmong(move.harms, "unknown-controller"))
      kinds.emplace(cut(cut(move.pod->mobility->owner, "/").second, "/").first);
    hasClaims = hasClaims || !move.pod->mobility->volumeClaims.empty();
  }
  if (!kinds.empty())
    plan.unchecked.insert(
        plan.unchecked.begin(),
        {"controller", fmt::format("whether a controller of these kinds makes an evicted pod anew: {}",
                                   nameSome({kinds.begin(), kinds.end()}))});
  if (hasClaims && fleet.volumes.empty())
    plan.unchecked.insert(plan.unchecked.begin(), {"volumes",
                                                   "moved pods have volume claims, and the sources have no "
                                                   "PersistentVolume to tell whether those are tied to a node"});
  if (!plan.moves.empty() && !remarkOnUnlistedJobs(fleet).empty())
    plan.unchecked.insert(plan.unchecked.begin(),
                          {"jobs", "some kinds of jobs could not be listed, so a pod's job may stop with it"});
  if (plan.unchecked.size() > kMaxUnchecked) {
    const auto more = std::ssize(plan.unchecked) - std::ptrdiff_t{kMaxUnchecked};
    plan.unchecked.resize(kMaxUnchecked);
    plan.unchecked.push_back({"more", fmt::format("and {} more", more)});
  }
  const bool isUnread = std::ranges::count(fleet.externalHealth->unread, "files", &Unchecked::check) > 0;
  if (context.lacksPods || isUnread) {
    plan.blockers.push_back({"undecided", nullptr,
                             isUnread ? "some of the files could not be read" : "the saved files hold no pods at all",
                             "save nodes, pods and poddisruptionbudgets, or use 'gpumuster snapshot'"});
    if (plan.fits == true) plan.fits.reset();
  } else if (!plan.moves.empty() && !fleet.takenAt && !fleet.listedKinds.contains(kindOf<Pod>()) &&
             fleet.jobInputs->others.all<DisruptionBudget>().empty()) {
    plan.unchecked.push_back(
        {"disruption-budgets", "the sources have no PodDisruptionBudget; save those too if there are any"});
  }
  return plan.fits == true ? health::Verdict::Ok : plan.fits ? health::Verdict::Failed : health::Verdict::Unknown;
}

}  // namespace gpumuster::api
