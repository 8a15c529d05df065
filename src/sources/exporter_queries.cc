#include "sources/exporter_queries.h"

#include <algorithm>

#include "base/text.h"
#include "health/parsers/exporter.h"
#include "health/trends.h"

namespace gpumuster::sources {
namespace {

using health::Series;

// Each history is a day of raw samples, since any coarser step can miss a code.
constexpr std::size_t kMaxHistories = 100;
constexpr std::size_t kHistoriesInAQuery = 10;
// It drops the workload's labels and the MIG instance's, which make several series of one card.
constexpr std::string_view kByCard =
    "max by (cluster, node, kubernetes_node, Hostname, hostname, instance, UUID, uuid, gpu_uuid, pci_bus_id, gpu, "
    "gpu_id)";

class ExporterSurvey {
 public:
  ExporterSurvey(const Prometheus& prometheus, const std::stop_token& stop) : prometheus_(prometheus), stop_(stop) {}

  Result<> run() {
    TRY(ask(prometheus_.select(health::exporterNames()), [&](const Series& series) {
      collected_.emplace(series.name());
      if (!series.points.empty()) evaluatedAt = series.points.back().time;
      readings.add(series);
    }));
    isPartial = false;
    TRY(askEach(Gauge::Temperature, "time() - timestamp({}) > 180",
                [&](const Series& series) { readings.markStale(series); }));
    TRY(ask(fmt::format("{} (last_over_time({}[6h]) and on (job, instance) up)", kByCard,
                        prometheus_.select(health::exporterNames(Gauge::Temperature))),
            [&](const Series& series) { readings.addEarlier(series); }));
    for (const auto& source : health::kRateSources)
      TRY(askEach(source.first, "rate({}[5m]) * 60",
                  [&](const Series& series) { readings.derive(series, source.second, true); }));
    TRY(askEach(Gauge::ClockReasons, "sum_over_time((floor({} / 8) % 2)[10m:1m]) > 0",
                [&](const Series& series) { readings.derive(series, Gauge::SlowdownMinutes, false); }));
    TRY(askXidHistories());
    std::vector<std::string> down;
    TRY(ask(prometheus_.select({"up"}, "job=~\".*dcgm.*\"") + " == 0", [&](const Series& series) {
      if (series.name() == "up" && series.latest() == 0)
        down.push_back(printable(labelValue(series.labels, "instance"), 100));
    }));
    if (!down.empty()) return unavailable("{} cannot scrape dcgm-exporter at {}", prometheus_.origin(), nameSome(down));
    return {};
  }

  health::ExporterReadings readings;
  /// Until the list of cards has come whole.
  bool isPartial = true;
  /// By Prometheus's clock, when the first query began.
  std::optional<WallTime> evaluatedAt;

 private:
  Result<> ask(const std::string& expression, health::SeriesVisitor visit) const {
    return prometheus_.query(expression, visit, stop_);
  }

  // Functions drop the metric's name, so they can take only one metric at a time.
  Result<> askEach(Gauge gauge, std::string_view pattern, health::SeriesVisitor visit,
                   const std::string& more = "") const {
    for (const std::string& name : health::exporterNames(gauge)) {
      if (collected_.contains(name))
        TRY(ask(fmt::format("{} ({})", kByCard, fmt::format(fmt::runtime(pattern), prometheus_.select({name}, more))),
                visit));
    }
    return {};
  }

  Result<> askXidHistories() {
    auto cards = readings.cardsWithXids();
    // Only such a value is safe inside a regular expression.
    std::erase_if(cards, [](const auto& card) {
      return !std::ranges::all_of(card.second, [](char c) { return isAlphanumeric(c) || c == '-'; });
    });
    cards.resize(std::min(cards.size(), kMaxHistories));
    std::map<std::string, std::vector<std::vector<std::string>>> batches;
    for (const auto& [label, value] : cards) {
      auto& ofLabel = batches[label];
      if (ofLabel.empty() || ofLabel.back().size() == kHistoriesInAQuery) ofLabel.emplace_back();
      ofLabel.back().push_back(value);
    }
    for (const auto& [label, ofLabel] : batches) {
      for (const auto& values : ofLabel) {
        const std::string matcher = fmt::format("{}=~\"{}\"", label, join(values, "|"));
        TRY(ask(prometheus_.select(health::exporterNames(Gauge::Xid), matcher) + "[24h]",
                [&](const Series& series) { readings.addXidHistory(series); }));
        TRY(askEach(
            Gauge::Temperature, "min_over_time(timestamp({})[24h:1m])",
            [&](const Series& series) { readings.addFirstSeen(series); }, matcher));
      }
    }
    return {};
  }

  const Prometheus& prometheus_;
  const std::stop_token& stop_;
  Names collected_;
};

// An XID's time is compared with an acknowledgement's, so both must be by one clock.
void redate(LogDigest& digest, Duration behindBy) {
  // A slow connection looks like a clock that is a little ahead.
  if (behindBy <= 2s && behindBy >= -kClockTolerance) return;
  for (Incident& incident : digest.incidents) {
    for (WallTime& burst : incident.bursts) burst += std::chrono::round<std::chrono::seconds>(behindBy);
  }
}

}  // namespace

health::SampleBatch askExporters(const Prometheus& prometheus, WallTime now, const std::stop_token& stop) {
  ExporterSurvey survey(prometheus, stop);
  const auto outcome = survey.run();
  health::SampleBatch batch{std::move(survey.readings).finish()};
  for (HealthSample& healthSample : batch.healthSamples) {
    healthSample.source = "Prometheus";
    if (healthSample.log && survey.evaluatedAt) redate(*healthSample.log, now - *survey.evaluatedAt);
    // A part of an answer is no proof that a card is gone.
    if (survey.isPartial) healthSample.listsEveryCard = false;
  }
  if (!outcome) batch.unread.push_back({"prometheus", outcome.error().message});
  return batch;
}

}  // namespace gpumuster::sources
