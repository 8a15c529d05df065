#include "api/history/past_usage.h"

#include "api/history/focus.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

using usage::hoursIn;

constexpr std::string_view kByLabel = "label:";

std::optional<double> kilowattHours(std::optional<double> joules) {
  return joules ? std::optional(*joules / 3.6e6) : std::nullopt;
}

std::optional<double> costOf(const usage::Amounts& amounts) {
  return amounts.isUnpriced ? std::nullopt : std::optional(amounts.cost);
}

std::pair<std::string, std::string> rowKeyOf(const usage::Tenure& one, const std::string& by) {
  if (by == "workload") return {one.namespaceName, one.workload.empty() ? "Pod/" + one.pod : one.workload};
  return {"", by == "namespace" ? one.namespaceName : by == "model" ? one.model : by == "node" ? one.node : one.label};
}

Cell decimalCell(std::optional<double> amount, int decimals) {
  return Cell::of(amount, amount ? fmt::format("{:.{}f}", *amount, decimals) : "?");
}

Table::Row pastCells(const std::pair<std::string, std::string>& key, const Figures& figures) {
  const usage::Amounts& it = figures.amounts;
  return {key.first,
          key.second,
          hoursCell(it.held),
          hoursCell(it.knownUse()),
          Cell::of(it.measured > 0 ? std::optional(100 * it.used / it.measured) : std::nullopt,
                   it.measured > 0 ? fmt::format("{:.0f}%", 100 * it.used / it.measured) : "?"),
          hoursCell(it.measured),
          hoursCell(it.idle()),
          hoursCell(it.unavailable),
          hoursCell(it.existed),
          decimalCell(kilowattHours(it.joules), 1),
          decimalCell(costOf(it), 2)};
}

}  // namespace

Cell hoursCell(std::optional<double> seconds) {
  const auto hours = seconds ? std::optional(hoursIn(*seconds)) : std::nullopt;
  return decimalCell(hours, hours > 0 && hours < 1 ? 2 : 1);
}

Record<Figures> figuresRecord() {
  const auto ofCards = [](auto amountOf) {
    return [amountOf](const Figures& it) {
      return it.hasCards ? std::optional(hoursIn(std::invoke(amountOf, it.amounts))) : std::nullopt;
    };
  };
  const auto used = [](const Figures& it) {
    return it.amounts.knownUse() ? std::optional(hoursIn(it.amounts.used)) : std::nullopt;
  };
  return Record<Figures>()
      .field(
          "gpu_hours", [](const Figures& it) { return hoursIn(it.amounts.held); }, "What was held: shares times hours.")
      .field("used_gpu_hours", used, "The hours in which a card worked for the holders, as far as that is known.")
      .field(
          "measured_gpu_hours", [](const Figures& it) { return hoursIn(it.amounts.measured); },
          "The part of `gpu_hours` whose use is known.")
      .field(
          "energy_kwh", [](const Figures& it) { return kilowattHours(it.amounts.joules); },
          "What the cards drew for the holders, as far as that is known.")
      .field(
          "cost", [](const Figures& it) { return costOf(it.amounts); },
          "Of `gpu_hours`; null if any of it has no price.")
      .field("idle_gpu_hours", ofCards(&usage::Amounts::idle), "On offer, and not held.")
      .field("unavailable_gpu_hours", ofCards(&usage::Amounts::unavailable), "Neither held nor on offer.")
      .field("card_hours", ofCards(&usage::Amounts::existed), "The sum of what was held, idle and unavailable.")
      .field(
          "card_energy_kwh", [](const Figures& it) { return kilowattHours(it.amounts.cardJoules); },
          "All that those cards drew, held or not.");
}

Result<PastUsage> tallyPastUsage(const Request& request) {
  const std::string by = request["by"];
  Inquiry inquiry = TRY(Inquiry::of(request, by.starts_with(kByLabel) ? by.substr(kByLabel.size()) : ""));
  const Figures none{{.isUnpriced = !inquiry.prices}};
  PastUsage past{.by = by, .total = {none.amounts, inquiry.isOfWholeCards()}, .hasPrices = inquiry.prices.has_value()};
  const bool rowsHaveCards = inquiry.isOfWholeCards() && (by == "model" || by == "node");
  std::optional<FocusLedger> focus;
  if (request["focus"] == "true" && !request["sort_by"].empty()) return invalid("FOCUS is always sorted by day");
  if (request["focus"] == "true") focus = TRY(FocusLedger::with(inquiry.prices, by));
  const auto rowFor = [&](const std::pair<std::string, std::string>& key) -> usage::Amounts& {
    return past.rows.try_emplace(key, Figures{none.amounts, rowsHaveCards}).first->second.amounts;
  };
  const auto add = [&](const usage::Slice& slice) {
    for (const usage::Tenure& one : slice.tenures) {
      const auto key = rowKeyOf(one, by);
      const auto price = inquiry.priceOf(one.model);
      rowFor(key).add(one, price);
      past.total.amounts.add(one, price);
      if (focus) focus->add(slice.window, key.first.empty() ? key.second : key.first + '/' + key.second, one);
    }
    for (const usage::CardTime& card : slice.cards) {
      if (rowsHaveCards) rowFor({"", by == "node" ? card.node : card.model}).add(card);
      past.total.amounts.add(card);
      if (focus) focus->add(slice.window, card);
    }
    return true;
  };
  const usage::Period period = TRY(inquiry.period());
  past.coverage = TRY(inquiry.read(period, usage::kDay, add));
  past.source = TRY(inquiry.source(past.coverage));
  if (focus) past.focus = TRY(focus->table(past.coverage.period));
  if (const usage::Amounts& all = past.total.amounts; all.measured < all.held * 0.995)
    past.source.remarks.push_back(
        fmt::format("Use and energy are known for {:.0f}% of what was held. They take gpumuster-node with hostPID, or "
                    "dcgm-exporter "
                    "where cards are not shared.",
                    std::floor(100 * all.measured / all.held)));
  return past;
}

Printout pastUsageText(const PastUsage& past, Format format) {
  if (past.focus) return {.table = *past.focus};
  const usage::Amounts& all = past.total.amounts;
  const bool isByWorkload = past.by == "workload";
  const unsigned ofCards = past.total.hasCards && (past.by == "model" || past.by == "node") ? unsigned{kAlways} : 0U;
  const std::string title = upperCase(past.by.starts_with(kByLabel) ? past.by.substr(kByLabel.size()) : past.by);
  Table table{{{isByWorkload ? "NAMESPACE" : "OWNER", isByWorkload ? unsigned{kAlways} : 0U},
               title.c_str(),
               "GPU HOURS",
               "USED GPU HOURS",
               {"LOAD", kAlways, "PERCENT"},
               {"MEASURED GPU HOURS", kAsDetail},
               {"IDLE GPU HOURS", ofCards},
               {"UNAVAILABLE GPU HOURS", ofCards},
               {"CARD HOURS", ofCards & kAsDetail},
               "ENERGY KWH",
               {"COST", past.hasPrices ? kAlways : kInCsv}}};
  for (const auto& [key, figures] : past.rows)
    table.rows.push_back(
        pastCells({key.first, key.second.empty() && format != Format::Csv ? "(none)" : key.second}, figures));
  if (format != Format::Csv) table.lastRows.push_back(pastCells({"", "(total)"}, past.total));
  std::string summary = fmt::format("From {} to {} UTC{}.", usage::minuteText(past.coverage.period.since),
                                    usage::minuteText(past.coverage.period.until),
                                    past.coverage.currency.empty() ? "" : ", with costs in " + past.coverage.currency);
  if (past.total.hasCards)
    summary += fmt::format(" Of {:.1f} card-hours, {:.1f} were held, {:.1f} idle and {:.1f} unavailable.",
                           hoursIn(all.existed), hoursIn(all.held), hoursIn(all.idle()), hoursIn(all.unavailable));
  return {.before = sentence(summary, format), .table = std::move(table), .ifEmpty = "Nothing was held.\n"};
}

}  // namespace gpumuster::api
