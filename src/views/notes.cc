#include "views/notes.h"

#include <algorithm>

#include "akash/offer.h"
#include "base/text.h"
#include "triage/node_health.h"
#include "views/view.h"

namespace gpumuster::views {

void Notes::add(Note note, const std::string& node) {
  auto same = std::ranges::find_if(
      notes_, [&](const Note& other) { return other.code == note.code && other.summary == note.summary; });
  if (same == notes_.end()) same = notes_.insert(notes_.end(), std::move(note));
  if (!node.empty() && (same->nodes.empty() || same->nodes.back() != node)) same->nodes.push_back(node);
}

void Notes::addCard(const Card& card, const std::string& node, const akash::Settings& settings) {
  if (!card.problem.empty()) {
    add({card.lost ? "card-lost" : "card-unreadable",
         fmt::format("the card at {} {}: {}", card.pciAddress, card.lost ? "is lost" : "cannot be read", card.problem),
         "look for XID errors in the node's kernel log"},
        node);
  }
  if (card.evidence != Evidence::Report || card.catalogued || card.model.deviceId.empty()) return;
  CatalogEntry entry = card.model;
  const bool sized = !entry.memorySize.empty();
  if (!sized) entry.memorySize = "?Gi";
  const bool offered = settings.offerUncatalogued && akash::hasSettledName(card);
  add({"card-uncatalogued",
       fmt::format("{}:{}{} is in no catalog, {}", entry.vendorId, entry.deviceId,
                   card.product.empty() ? "" : " (" + card.product + ")",
                   offered ? "and is offered to Akash as " + entry.name : "so by default it is not offered to Akash"),
       fmt::format("{} this line and add it to the --catalog file: {}", sized ? "check" : "complete",
                   catalogLine(entry))},
      node);
}

void Notes::addHardware(const NodeRow& row, const akash::Settings& settings) {
  if (const NodeReport* report = row.state->report()) {
    for (const auto& problem : report->problems) {
      const auto [reason, action] = cut(problem.reason, "; ");
      add({"section-unreadable", fmt::format("{}: {}", problem.section, reason),
           action.empty() ? "check that the host's /sys and /proc are under --host-root" : std::string(action)},
          row.node().name);
    }
  }
  for (const auto& card : row.cards) addCard(card, row.node().name, settings);
}

void Notes::addNode(const NodeRow& row, const Picture& picture) {
  const std::string& name = row.node().name;
  if (row.report == "malformed") {
    add({"report-malformed", "the NodeReport is malformed: " + row.state->stored->error,
         "run gpumuster-node there, which rewrites it"},
        name);
  } else if (row.report == "stale") {
    const Duration age = picture.now - row.state->heartbeat->renewed;
    const std::string when = age > 0ms ? formatDuration(age) + " ago" : "at an unknown time";
    add({"report-stale", fmt::format("last heard from {}; the labels and cards are as they were then", when),
         "check gpumuster-node there"},
        name);
  } else if (row.report == "none" && !row.cards.empty()) {
    add({"report-missing", "no NodeReport, so the cards are inferred from annotations, labels and capacity",
         "run gpumuster-node there to read the hardware"},
        name);
    if (row.cards[0].evidence == Evidence::GfdLabels && !row.cards[0].migInstances.empty()) {
      add({"mig-instances-counted", "the labels count MIG instances, so these are as few cards as could hold them",
           "run gpumuster-node there to see the cards"},
          name);
    }
  }
  if (const auto fault = triage::clockFault(*row.state, picture.now))
    add({fault->code, fault->evidence.front(), fault->action}, name);
  addHardware(row, *picture.settings);
  for (const Fault& fault : triage::faultsOf(*row.state)) {
    const auto isNoted = [&](const Card& card) { return card.lost && card.id().matches(fault.card); };
    if (fault.severity == Severity::Failed && std::ranges::none_of(row.cards, isNoted))
      add({"health-failed", fault.summary, "see 'gpumuster health'"}, name);
  }

  if (const Account& gpu = row.accounts.gpu; gpu.requested > gpu.allocatable) {
    add({"gpus-overdrawn",
         fmt::format("pods hold {}, but the kubelet offers {}", counted(gpu.requested.whole(), "GPU"),
                     gpu.allocatable.whole()),
         "see the device plugin's log for the card that it withdrew"},
        name);
  }
}

void Notes::addStorage(const std::vector<akash::StorageVerdict>& verdicts) {
  for (const auto& verdict : verdicts) {
    if (!verdict.measured)
      add({verdict.offered ? "storage-unmeasured" : "storage-not-offered", verdict.summary(), verdict.action}, "");
  }
}

Json Notes::json() const {
  return jsonArray(notes_, [](const Note& note) {
    return Json{{"code", note.code}, {"summary", note.summary}, {"action", note.action}, {"nodes", note.nodes}};
  });
}

std::string Notes::text(Format format) const {
  if (notes_.empty()) return "";
  std::string out = heading("Notes", format);
  for (const auto& note : notes_)
    out += advice(note.nodes.empty() ? note.summary : nameSome(note.nodes) + ": " + note.summary, note.action, format);
  return out;
}

}  // namespace gpumuster::views
