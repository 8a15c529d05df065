#include "health/acknowledgements.h"

#include <algorithm>

#include "base/text.h"
#include "health/log_digest.h"

namespace gpumuster::health {
namespace {

constexpr std::size_t kMaxAcknowledgements = 64;
constexpr std::string_view kWholeNode = "node";
constexpr std::string_view kSeenPrefix = "seen:";

std::string entryKey(const CardId& card) {
  return std::string(card.empty() ? kWholeNode : card.pciAddress.empty() ? card.uuid.str() : card.pciAddress.str());
}

std::set<WallTime> readSeen(std::string_view list) {
  std::set<WallTime> seen;
  for (const auto number : split(list, "+")) {
    if (const auto time = parseInteger(number)) seen.insert(WallTime(Duration(*time)));
  }
  return seen;
}

}  // namespace

std::string Acknowledgement::name() const { return printable(entryKey(card), 100) + '=' + formatTimestamp(at); }

Acknowledgements acknowledgementsOf(const Node& node) {
  Acknowledgements all;
  for (const auto entry : split(labelValue(node.annotations, kAcknowledgedAnnotation), ",")) {
    const auto [name, value] = cut(entry, "=");
    const std::string address = canonicalPciAddress(name);
    const CardId card{std::string(address.empty() && name != kWholeNode ? name : ""), address};
    if (value.starts_with(kSeenPrefix) && !all.empty() && all.back().card == card)
      all.back().seen = readSeen(value.substr(kSeenPrefix.size()));
    const auto at = parseTimestamp(value);
    if (at && !name.empty() && all.size() < kMaxAcknowledgements) all.push_back({card, *at});
  }
  return all;
}

std::string withAcknowledgements(const Node& node, const Acknowledgements& more) {
  Acknowledgements all = acknowledgementsOf(node);
  all.insert(all.begin(), more.begin(), more.end());
  Names keys;
  std::vector<std::string> entries;
  for (const auto& [card, at, seen] : all) {
    const std::string key = entryKey(card);
    if (keys.size() == kMaxAcknowledgements || !keys.insert(key).second) continue;
    entries.push_back(key + '=' + formatTimestamp(at));
    if (!seen) continue;
    std::vector<std::string> times;
    for (const WallTime time : *seen) times.push_back(std::to_string(time.time_since_epoch().count()));
    entries.push_back(fmt::format("{}={}{}", key, kSeenPrefix, join(times, "+")));
  }
  return join(entries, ",");
}

Acknowledgement acknowledge(const NodeState& state, const std::vector<Finding>& findings, const CardId& card,
                            WallTime now) {
  const Acknowledgement about{card};
  std::set<WallTime> seen;
  for (const Finding& finding : findings) {
    if (finding.since && about.isAbout(finding.card)) seen.insert(*finding.since);
  }
  if (const NodeReport* report = state.report(); report != nullptr && report->health) {
    for (const Incident& incident : report->health->log.incidents) {
      if (incident.clearedBy.empty() && about.isAbout(cardOf(incident))) seen.insert(lastSignOf(incident));
    }
  }
  for (const Taint& taint : state.node->taints) {
    if (const auto added = parseTimestamp(taint.timeAdded); added && taint.key == kFailedTaint) seen.insert(*added);
  }
  return {card, now, std::move(seen)};
}

std::optional<WallTime> acknowledgedAt(const Acknowledgements& all, const CardId& card) {
  std::optional<WallTime> latest;
  for (const Acknowledgement& one : all) {
    if (one.isAbout(card)) latest = std::max(latest, std::optional(one.at));
  }
  return latest;
}

}  // namespace gpumuster::health
