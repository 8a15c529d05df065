#include "api/records/notes.h"

#include <algorithm>

#include "akash/interconnect.h"
#include "akash/offer.h"
#include "api/output/text.h"
#include "base/text.h"
#include "cluster/forbidden_kinds.h"
#include "health/checks/clock_skew.h"
#include "health/cluster/node_health.h"

namespace gpumuster::api {

namespace {

constexpr FindingCode kNoteCardLost{"card-lost", Severity::Info, "The driver has lost a card."};
constexpr FindingCode kNoteCardUnreadable{"card-unreadable", Severity::Info,
                                          "The driver lists a card, but cannot read it."};
constexpr FindingCode kNoteCardUncatalogued{
    "card-uncatalogued", Severity::Info,
    "A card is in no catalog. The note has a line to add to the `--catalog` file."};
constexpr FindingCode kNoteSectionUnreadable{
    "section-unreadable", Severity::Info,
    "The daemon could not read a part of the machine, such as the PCI bus or NVML."};
constexpr FindingCode kNoteReportMalformed{"report-malformed", Severity::Info, "A node's NodeReport cannot be read."};
constexpr FindingCode kNoteReportStale{"report-stale", Severity::Info,
                                       "A node's daemon has not renewed its heartbeat."};
constexpr FindingCode kNoteReportMissing{"report-missing", Severity::Info,
                                         "A node has GPUs but no NodeReport, so its cards are inferred."};
constexpr FindingCode kNoteMigInstancesCounted{
    "mig-instances-counted", Severity::Info,
    "A node's labels count MIG instances, so the number of cards is the least that could hold them."};
constexpr FindingCode kNoteCountUncertain{
    "count-uncertain", Severity::Info,
    "A node's cards are counted from its capacity, which may count slots or instances."};
constexpr FindingCode kNoteClockSkew{"clock-skew", Severity::Info, "A node's clock differs from the API server's."};
constexpr FindingCode kNoteHealthFailed{"health-failed", Severity::Info,
                                        "A card has failed. `gpumuster health` has the details."};
constexpr FindingCode kNoteGpusOverdrawn{"gpus-overdrawn", Severity::Info,
                                         "A node's pods hold more GPUs than the kubelet offers."};
constexpr FindingCode kNoteStorageUnmeasured{"storage-unmeasured", Severity::Info,
                                             "A storage class is offered to Akash, but its capacity is not known."};
constexpr FindingCode kNoteStorageNotOffered{"storage-not-offered", Severity::Info,
                                             "A storage class is meant for Akash, but is not offered."};
constexpr FindingCode kNoteLabelsNotCounts{"akash-labels-not-counts", Severity::Info,
                                           "Akash's labels on a node have values such as `true`, and no counts."};
constexpr FindingCode kNoteInterconnectGap{
    "interconnect-gap", Severity::Info,
    "A GPU node has an RDMA resource, and its interconnect is not offered to Akash, or perhaps as the wrong fabric."};
constexpr FindingCode kNoteKindForbidden{"kind-forbidden", Severity::Info,
                                         "The cluster has a kind of object that this user may not list."};

}  // namespace

std::vector<FindingCode> noteCodes() {
  return {kNoteCardLost,          kNoteCardUnreadable,    kNoteCardUncatalogued, kNoteSectionUnreadable,
          kNoteReportMalformed,   kNoteReportStale,       kNoteReportMissing,    kNoteMigInstancesCounted,
          kNoteCountUncertain,    kNoteClockSkew,         kNoteHealthFailed,     kNoteGpusOverdrawn,
          kNoteStorageUnmeasured, kNoteStorageNotOffered, kNoteLabelsNotCounts,  kNoteInterconnectGap,
          kNoteKindForbidden};
}

void Notes::add(const FindingCode& code, std::string summary, std::string action, const std::string& node) {
  Note note{code.finding({.summary = std::move(summary), .action = std::move(action)})};
  auto same = std::ranges::find_if(
      notes_, [&](const Note& other) { return other.code == note.code && other.summary == note.summary; });
  if (same == notes_.end()) same = notes_.insert(notes_.end(), std::move(note));
  if (!node.empty() && (same->nodes.empty() || same->nodes.back() != node)) same->nodes.push_back(node);
}

void Notes::addCard(const Card& card, const std::string& node, const akash::Settings& settings) {
  if (!card.problem.empty()) {
    add(card.lost ? kNoteCardLost : kNoteCardUnreadable,
        fmt::format("the card at {} {}: {}", card.pciAddress, card.lost ? "is lost" : "cannot be read", card.problem),
        "look for XID errors in the node's kernel log", node);
  }
  if (card.evidence != Evidence::Report || card.catalogued || card.model.deviceId.empty()) return;
  CatalogEntry entry = card.model;
  const bool sized = !entry.memorySize.empty();
  if (!sized) entry.memorySize = "?Gi";
  const bool offered = settings.offerUncatalogued && akash::hasSettledName(card);
  add(kNoteCardUncatalogued,
      fmt::format(
          "{}:{}{} is in no catalog, {}", entry.vendorId, entry.deviceId,
          card.product.empty() ? "" : " (" + card.product.str() + ")",
          offered ? "and is offered to Akash as " + entry.name.str() : "so by default it is not offered to Akash"),
      fmt::format("{} this line and add it to the --catalog file: {}", sized ? "check" : "complete",
                  catalogLine(entry)),
      node);
}

void Notes::addHardware(const NodeRow& row, const akash::Settings& settings) {
  if (const NodeReport* report = row.state->report()) {
    for (const auto& problem : report->problems) {
      const auto [reason, action] = cut(problem.reason, "; ");
      add(kNoteSectionUnreadable, fmt::format("{}: {}", problem.section, reason),
          action.empty() ? "check that the host's /sys and /proc are under --host-root" : std::string(action),
          row.node().name);
    }
  }
  for (const auto& card : row.cards) addCard(card, row.node().name, settings);
}

void Notes::addNode(const NodeRow& row, const ViewContext& context) {
  const std::string& name = row.node().name;
  if (row.report == "malformed") {
    add(kNoteReportMalformed, "the NodeReport is malformed: " + row.state->stored->error,
        "run gpumuster-node there, which rewrites it", name);
  } else if (row.report == "stale") {
    const Duration age = context.now - row.state->heartbeat->renewed;
    const std::string when = age > 0ms ? formatDuration(age) + " ago" : "at an unknown time";
    add(kNoteReportStale, fmt::format("last heard from {}; the labels and cards are as they were then", when),
        "check gpumuster-node there", name);
  } else if (row.report == "none" && !row.cards.empty()) {
    if (!cluster::isForbidden(kindOf<StoredReport>(), *context.fleet)) {
      add(kNoteReportMissing, "no NodeReport, so the cards are inferred from annotations, labels and capacity",
          "run gpumuster-node there to read the hardware", name);
    }
    if (row.cards[0].isUncertain() && !row.cards[0].migInstances.empty()) {
      add(kNoteMigInstancesCounted, "the labels count MIG instances, so these are as few cards as could hold them",
          "run gpumuster-node there to see the cards", name);
    } else if (std::ranges::any_of(row.cards, &Card::isUncertain)) {
      add(kNoteCountUncertain,
          "the count of cards is uncertain: the capacity may count slots or instances, and no label says",
          "run gpumuster-node there to count the cards", name);
    }
  }
  if (const auto finding = health::clockSkewFinding(*row.state, context.now))
    add(kNoteClockSkew, finding->evidence.front(), finding->action, name);
  addHardware(row, *context.settings);
  for (const Finding& finding : health::findingsOf(*row.state)) {
    const auto isNoted = [&](const Card& card) { return card.lost && card.id().matches(finding.card); };
    if (finding.severity == Severity::Failed && std::ranges::none_of(row.cards, isNoted))
      add(kNoteHealthFailed, finding.summary, "see 'gpumuster health'", name);
  }

  if (const Account& gpu = row.accounts.gpu; gpu.requested > gpu.allocatable) {
    add(kNoteGpusOverdrawn,
        fmt::format("pods hold {}, but the kubelet offers {}", counted(gpu.requested.whole(), "GPU"),
                    gpu.allocatable.whole()),
        "see the device plugin's log for the card that it withdrew", name);
  }
}

void Notes::addAkash(const NodeRow& row, const akash::Settings& settings) {
  const std::string& name = row.node().name;
  if (!akash::labelsWithoutCounts(row.node()).empty()) {
    add(kNoteLabelsNotCounts, "Akash's labels have values such as true or false, where leases need counts",
        akash::kCureForLabelsWithoutCounts, name);
  }
  if (const auto gap = row.cards.empty() ? std::nullopt : akash::interconnectGap(*row.state, settings))
    add(kNoteInterconnectGap, "GPU interconnect for Akash: " + gap->reason, gap->action, name);
}

void Notes::addForbidden(const Fleet& fleet) {
  for (std::string& sentence : cluster::forbiddenIn(fleet))
    add(kNoteKindForbidden, std::move(sentence), "grant list and watch on them, as deploy/rbac.yaml does", "");
}

void Notes::addStorage(const std::vector<akash::StorageStatus>& verdicts) {
  for (const auto& verdict : verdicts) {
    if (!verdict.measured)
      add(verdict.offered ? kNoteStorageUnmeasured : kNoteStorageNotOffered, verdict.summary(), verdict.action, "");
  }
}

Record<Note> noteRecord() {
  return Record<Note>("Note", "Something to know, said once for all the nodes that it concerns.")
      .field("code", &Note::code)
      .field("summary", &Note::summary)
      .field("action", &Note::action)
      .field("nodes", &Note::nodes);
}

std::string Notes::text(Format format) const {
  if (notes_.empty()) return "";
  std::string out = heading("Notes", format);
  for (const auto& note : notes_)
    out += advice(note.nodes.empty() ? note.summary : nameSome(note.nodes) + ": " + note.summary, note.action, format);
  return out;
}

}  // namespace gpumuster::api
