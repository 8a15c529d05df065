#include "health/parsers/xid_history.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "health/parsers/exporter_labels.h"
#include "model/features.h"

namespace gpumuster::health {
namespace {

// A longer gap between samples is a restart of the exporter.
constexpr Duration kLongestPause = 5min;
constexpr std::int64_t kLargestXid = 1'000'000;

}  // namespace

void XidHistory::add(const Series& series, bool isCurrent) {
  Samples* samples = &gauge_;
  if (series.name() == kRecentXidsMetric || series.name() == kAllXidsMetric) {
    const std::pair key(parseInteger(labelValue(series.labels, "xid")).value_or(0), series.name() == kRecentXidsMetric);
    if (key.first <= 0 || key.first > kLargestXid || !(isCurrent ? series.latest() > 0 : counters_.contains(key)))
      return;
    samples = &counters_[key];
  }
  const std::string pod = workloadOf(series);
  const std::vector<Series::Point>& points = series.points;
  for (std::size_t index = 0; index < points.size(); ++index) {
    // Of a run of one value, its ends are kept, and enough between them to show that it had no gap.
    const auto [time, value] = points[index];
    if (index == 0 || index + 1 == points.size() || points[index - 1].value != value ||
        points[index + 1].value != value || points[index + 1].time - samples->back().time > kLongestPause)
      samples->push_back({time, value, pod});
  }
}

// The XID came between this scrape and the one before. It often ends its pod, which only the earlier one then has.
XidHolders XidHistory::holdersAt(const Samples& sorted, std::size_t index, std::int64_t code) {
  const WallTime at = sorted[index].time;
  const auto podsAt = [&](WallTime time) {
    Names pods;
    for (const Sample& sample : std::ranges::equal_range(sorted, time, {}, &Sample::time)) pods.insert(sample.pod);
    pods.erase("");
    return pods;
  };
  const auto first = std::ranges::lower_bound(sorted, at, {}, &Sample::time);
  const bool hasEarlier = first != sorted.begin() && at - std::prev(first)->time <= kLongestPause;
  const Names before = hasEarlier ? podsAt(std::prev(first)->time) : Names();
  const Names after = podsAt(at);
  XidHolders holders{code, at};
  if (before.empty() || after.empty()) {
    const Names& only = before.empty() ? after : before;
    holders.pods.assign(only.begin(), only.end());
  } else {
    std::ranges::set_intersection(before, after, std::back_inserter(holders.pods));
    std::ranges::set_symmetric_difference(before, after, std::back_inserter(holders.possiblePods));
  }
  return holders;
}

// The gauge keeps its last code until the exporter restarts, which every reset and reboot makes it do. So the codes
// since its last zero or gap all stand, and each is dated by its first sample, if the card was seen before that.
void XidHistory::addGaugeEvents(std::vector<Event>& events) const {
  Samples samples = gauge_;
  std::ranges::stable_sort(samples, {}, &Sample::time);
  if (samples.empty() || samples.back().value <= 0) return;
  std::size_t first = samples.size() - 1;
  while (first > 0 && samples[first - 1].value > 0 && samples[first].time - samples[first - 1].time <= kLongestPause)
    --first;
  std::set<std::pair<WallTime, double>> told;
  for (std::size_t index = first; index < samples.size(); ++index) {
    const auto& [time, value, pod] = samples[index];
    if ((index > first && value == samples[index - 1].value) || value > kLargestXid ||
        !told.emplace(time, value).second)
      continue;
    const bool isDated = index > 0 || wasSeenBefore(time);
    events.push_back({holdersAt(samples, index, std::llround(value)), isDated,
                      fmt::format("the exporter's XID gauge {} {}",
                                  isDated ? "changed to" : "has read, for an unknown time,", value)});
  }
}

// It is dated by its last rise. A code has no series until it comes, and a recent one none after its window.
XidHistory::Event XidHistory::counterEvent(std::int64_t code, bool isRecent, Samples samples) const {
  // Where MIG instances count apart, the highest comes first and stands for its scrape.
  std::ranges::sort(samples, {}, [](const Sample& one) { return std::pair(one.time, -one.value); });
  std::size_t rise = 0;
  for (std::size_t index = 1, before = 0; index < samples.size(); ++index) {
    if (samples[index].time == samples[before].time) continue;
    const bool isBack = isRecent && samples[index].time - samples[before].time > kLongestPause;
    if (samples[index].value > (isBack ? 0 : samples[before].value)) rise = index;
    before = index;
  }
  const bool isDated = rise > 0 || isRecent || wasSeenBefore(samples[rise].time);
  return {holdersAt(samples, rise, code), isDated,
          fmt::format("the exporter has counted XID {}{}", code, isDated ? "" : ", at an unknown time")};
}

std::vector<XidHolders> XidHistory::changesAfter(WallTime from) const {
  Samples samples = gauge_;
  std::ranges::stable_sort(samples, {}, &Sample::time);
  std::vector<XidHolders> changes;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const auto& [time, value, pod] = samples[index];
    const bool isNew = index > 0 ? value != samples[index - 1].value : time - from > kLongestPause;
    if (isNew && value > 0 && value <= kLargestXid) changes.push_back(holdersAt(samples, index, std::llround(value)));
  }
  return changes;
}

std::vector<XidHistory::Event> XidHistory::events() const {
  std::vector<Event> events;
  addGaugeEvents(events);
  for (const auto& [key, samples] : counters_) events.push_back(counterEvent(key.first, key.second, samples));
  std::set<std::int64_t> dated;
  for (const Event& event : events) {
    if (event.isDated) dated.insert(event.holders.xid);
  }
  std::erase_if(events, [&](const Event& one) { return !one.isDated && dated.contains(one.holders.xid); });
  std::ranges::stable_sort(events, {}, [](const Event& one) { return one.holders.at; });
  return events;
}

}  // namespace gpumuster::health
