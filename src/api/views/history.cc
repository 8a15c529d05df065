#include <algorithm>

#include "api/history/past_usage.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

struct HistoryPoint {
  usage::Period period;
  double covered = 0;
  usage::Amounts amounts;
};

/// One pod's unbroken hold on the cards, to the precision of a step.
struct Spell {
  usage::Tenure first;
  usage::Period period;
  usage::Amounts amounts;
};

struct History {
  Source source;
  Coverage coverage;
  Duration step;
  std::vector<HistoryPoint> points;
  Figures total;
  /// Only if cards are named.
  std::vector<Spell> spells;
};

// A chart has room for about 200 steps.
Duration stepFor(const usage::Period& period) {
  return period.length() <= 8 * usage::kDay    ? usage::kHour
         : period.length() <= 45 * usage::kDay ? 6 * usage::kHour
                                               : usage::kDay;
}

Result<History> readPoints(const Request& request) {
  Inquiry inquiry = TRY(Inquiry::of(request));
  const usage::Period period = TRY(inquiry.period());
  History history{.step = stepFor(period), .total = {{.isUnpriced = !inquiry.prices}, inquiry.isOfWholeCards()}};
  std::map<std::array<std::string, 3>, std::size_t> latestSpells;
  const bool namesCards = !request["gpu"].empty();
  const auto add = [&](const usage::Slice& slice) {
    if (history.points.empty() || usage::roundDown(slice.window.since, history.step) == slice.window.since)
      history.points.push_back({slice.window});
    HistoryPoint& point = history.points.back();
    point.period.until = slice.window.until;
    point.covered += slice.covered;
    for (const usage::CardTime& card : slice.cards) {
      for (usage::Amounts* amounts : {&point.amounts, &history.total.amounts}) amounts->add(card);
    }
    for (const usage::Tenure& one : slice.tenures) {
      for (usage::Amounts* amounts : {&point.amounts, &history.total.amounts})
        amounts->add(one, inquiry.priceOf(one.model));
      if (!namesCards) continue;
      const auto [latest, isNew] = latestSpells.try_emplace({one.namespaceName, one.pod, one.gpu});
      if (isNew || history.spells[latest->second].period.until < slice.window.since) {
        latest->second = history.spells.size();
        history.spells.push_back({one, slice.window});
      }
      history.spells[latest->second].period.until = slice.window.until;
      history.spells[latest->second].amounts.add(one, std::nullopt);
    }
    return true;
  };
  history.coverage = TRY(inquiry.read(period, history.step, add));
  history.source = TRY(inquiry.source(history.coverage));
  return history;
}

// In cards, on average over the time that is covered.
std::optional<double> meanOf(const HistoryPoint& point, std::optional<double> seconds) {
  return point.covered > 0 && seconds ? std::optional(*seconds / point.covered) : std::nullopt;
}

std::optional<double> meanOfCards(const HistoryPoint& point, double seconds) {
  return point.amounts.existed > 0 ? meanOf(point, seconds) : std::nullopt;
}

Record<History> historyRecord() {
  using Point = HistoryPoint;
  const auto point =
      Record<Point>("HistoryPoint", "Means over one step, in cards. They are null where nothing is known.")
          .field("since", [](const Point& it) { return it.period.since; })
          .field("until", [](const Point& it) { return it.period.until; })
          .field("coverage", [](const Point& it) { return it.covered / it.period.seconds(); })
          .field("held", [](const Point& it) { return meanOf(it, it.amounts.held); })
          .field("used", [](const Point& it) { return meanOf(it, it.amounts.knownUse()); })
          .field(
              "measured", [](const Point& it) { return meanOf(it, it.amounts.measured); },
              "The part of `held` whose use is known.")
          .field("unavailable", [](const Point& it) { return meanOfCards(it, it.amounts.unavailable); })
          .field("cards", [](const Point& it) { return meanOfCards(it, it.amounts.existed); });
  const auto spell =
      Record<Spell>("Spell", "One pod's hold on one card, from the first step in which it had it to the last.")
          .field("namespace", [](const Spell& it) { return it.first.namespaceName; })
          .field("pod", [](const Spell& it) { return known(it.first.pod); })
          .field("workload", [](const Spell& it) { return known(it.first.workload); })
          .field("node", [](const Spell& it) { return it.first.node; })
          .field("gpu", [](const Spell& it) { return it.first.gpu; })
          .field("since", [](const Spell& it) { return it.period.since; })
          .field("until", [](const Spell& it) { return it.period.until; })
          .field("gpu_hours", [](const Spell& it) { return usage::hoursIn(it.amounts.held); })
          .field("used_gpu_hours", [](const Spell& it) {
            return it.amounts.knownUse() ? std::optional(usage::hoursIn(it.amounts.used)) : std::nullopt;
          });
  return sourcedRecord<History>("History")
      .include(coverageRecord(), &History::coverage)
      .field("step_seconds", [](const History& it) { return it.step / 1s; })
      .list("points", &History::points, point)
      .object("total", &History::total, Record<Figures>("Figures").include(figuresRecord()))
      .list("holders", &History::spells, spell, "It is empty unless `gpu` is given.");
}

Printout historyText(const History& history, Format format) {
  const unsigned ofCards = history.total.hasCards ? unsigned{kAlways} : 0U;
  Table table{{"SINCE", "HELD", "USED", {"UNAVAILABLE", ofCards}, {"CARDS", ofCards}, {"COVERAGE", kAsDetail}}};
  for (const HistoryPoint& it : history.points)
    table.rows.push_back({format == Format::Csv ? secondText(it.period.since) : usage::minuteText(it.period.since),
                          shareCell(meanOf(it, it.amounts.held)), shareCell(meanOf(it, it.amounts.knownUse())),
                          shareCell(meanOfCards(it, it.amounts.unavailable)),
                          shareCell(meanOfCards(it, it.amounts.existed)), shareCell(it.covered / it.period.seconds())});
  Table holders{{"SINCE", "UNTIL", "GPU", "NAMESPACE", "POD", "GPU HOURS", "USED GPU HOURS"}};
  for (const auto& [first, period, amounts] : history.spells)
    holders.rows.push_back({usage::minuteText(period.since), usage::minuteText(period.until), shortUuid(first.gpu),
                            first.namespaceName, first.pod, hoursCell(amounts.held), hoursCell(amounts.knownUse())});
  return {.before = sentence(fmt::format("Cards on average over steps of {}h, in UTC.", history.step / 1h), format),
          .table = std::move(table),
          .after = holders.rows.empty() || format == Format::Csv
                       ? ""
                       : heading("Holders", format) + renderTable(holders, format)};
}

}  // namespace

View historyView() {
  return defineView(
      {.name = "history",
       .summary = "Show what was held and used over time, and who held a card",
       .description = "The cards that were held and used at each step of a period, for the fleet, a team, a "
                      "workload or a card. With `gpu`, also who held that card and when.",
       .example = "gpumuster history --since 7d --label team=vision --prometheus http://localhost:9090",
       .tool = "get_gpu_history",
       .operationId = "getHistory",
       .parameters = periodParameters("7d") + pastSelectionParameters(),
       .permission = Permission::BeTenant,
       .periodParameter = "since",
       .isSearch = true,
       .unsummed = {"coverage", "step_seconds"}},
      readPoints, historyRecord(), historyText);
}

}  // namespace gpumuster::api
