#include "sources/past_xids.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "health/parsers/exporter.h"
#include "health/parsers/exporter_labels.h"

namespace gpumuster::sources {
namespace {

using health::Series;
using usage::kHour;

// Each is one query, for an hour of one card's raw samples.
constexpr std::size_t kMostHoursRead = 500;
// Before each hour, so that its first sample has one to be compared with.
constexpr Duration kLead = 10min;

struct Scraped {
  ExportedCard card;
  std::pair<std::string, std::string> label;
  /// By the hour's end: the least and the greatest code.
  std::map<WallTime, std::pair<double, double>> hours;
};

std::string keyOf(const Series& series) { return health::hostKey(series) + ' ' + health::cardLabel(series).second; }

// First the hours are found in which a gauge moved, which is cheap, and then only those are read sample by sample.
class XidReader {
 public:
  XidReader(const Prometheus& prometheus, const std::stop_token& stop) : prometheus_(prometheus), stop_(stop) {}

  Result<PastXids> read(const usage::Period& period) {
    const std::int64_t hours = (period.length() + kHour - 1ms) / kHour;
    for (std::int64_t done = 0; done < hours; done += 24) {
      const WallTime last = period.until - done * kHour;
      TRY(survey(last - std::min<std::int64_t>(23, hours - done - 1) * kHour, last));
    }
    PastXids past{.coverage = static_cast<double>(covered_.size()) / static_cast<double>(hours)};
    if (!covered_.empty()) past.since = std::max(*covered_.begin() - kHour, period.since);
    std::vector<std::pair<WallTime, Scraped*>> moves;
    for (auto& [key, one] : cards_) {
      double before = 0;
      for (const auto& [end, range] : one.hours) {
        if (range.second > 0 && (range.first != range.second || range.second != before)) moves.emplace_back(end, &one);
        before = range.first == range.second ? range.second : -1;
      }
    }
    std::ranges::sort(moves, std::greater(), &std::pair<WallTime, Scraped*>::first);
    past.isCut = moves.size() > kMostHoursRead;
    for (const auto& [end, one] : std::span(moves).first(std::min(moves.size(), kMostHoursRead)))
      TRY(readHour(*one, end));
    for (auto& [key, one] : cards_) {
      std::erase_if(one.card.xids, [&](const XidHolders& xid) { return xid.at < period.since; });
      std::ranges::sort(one.card.xids, {}, &XidHolders::at);
      past.cards.push_back(std::move(one.card));
    }
    return past;
  }

 private:
  Result<> survey(WallTime first, WallTime last) {
    const std::string labels = join(health::identifyingLabels(), ", ");
    for (const std::string& name : health::exporterNames(Gauge::Xid)) {
      const auto add = [&](const Series& series, bool isGreatest) {
        Scraped& one = cards_
                           .try_emplace(keyOf(series), Scraped{{health::hostNamesOf(series), health::cardIdOf(series)},
                                                               health::cardLabel(series)})
                           .first->second;
        for (const auto& [end, value] : series.points) {
          covered_.insert(end);
          // Most gauges are zero throughout, and take no room.
          if (isGreatest && value > 0) one.hours[end] = {value, value};
          if (!isGreatest && one.hours.contains(end)) one.hours[end].first = value;
        }
      };
      for (const bool isGreatest : {true, false}) {
        const std::string query = fmt::format("{0} by ({1}) ({0}_over_time({2}[70m]))", isGreatest ? "max" : "min",
                                              labels, prometheus_.select(name));
        TRY(prometheus_.queryAt(
            query, first, last, kHour, [&](const Series& series) { add(series, isGreatest); }, stop_));
      }
    }
    return {};
  }

  Result<> readHour(Scraped& one, WallTime end) {
    std::string matcher = one.label.first + '=';
    appendJsonString(one.label.second, matcher);
    health::XidHistory history;
    for (const std::string& name : health::exporterNames(Gauge::Xid)) {
      const auto add = [&](const Series& series) {
        if (const auto found = cards_.find(keyOf(series)); found != cards_.end() && &found->second == &one)
          history.add(series, false);
      };
      TRY(prometheus_.query(fmt::format("{}[70m] @ {}", prometheus_.select(name, matcher), end.time_since_epoch() / 1s),
                            add, stop_));
    }
    for (XidHolders& xid : history.changesAfter(end - kHour - kLead)) {
      if (xid.at > end - kHour) one.card.xids.push_back(std::move(xid));
    }
    return {};
  }

  const Prometheus& prometheus_;
  const std::stop_token& stop_;
  std::map<std::string, Scraped> cards_;
  std::set<WallTime> covered_;
};

}  // namespace

Result<PastXids> readPastXids(const Prometheus& prometheus, const usage::Period& period, const std::stop_token& stop) {
  return XidReader(prometheus, stop).read(period);
}

}  // namespace gpumuster::sources
