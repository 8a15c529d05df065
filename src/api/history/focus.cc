#include "api/history/focus.h"

#include <cmath>

namespace gpumuster::api {
namespace {

constexpr const char* kIssuer = "gpumuster";

usage::Period monthOf(WallTime time) {
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
  const std::chrono::year_month month = date.year() / date.month();
  return {std::chrono::sys_days(month / 1), std::chrono::sys_days((month + std::chrono::months(1)) / 1)};
}

// With enough decimals for a cost to be the product of the two figures beside it.
Cell exactCell(double amount) {
  std::string digits = fmt::format("{:.10f}", amount);
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.ends_with('.') ? digits + '0' : digits;
}

std::vector<Column> focusColumns() {
  return {"BilledCost",        "EffectiveCost",
          "ListCost",          "ContractedCost",
          "BillingCurrency",   "BillingPeriodStart",
          "BillingPeriodEnd",  "ChargePeriodStart",
          "ChargePeriodEnd",   "ChargeCategory",
          "ChargeClass",       "ChargeDescription",
          "PricingQuantity",   "PricingUnit",
          "ListUnitPrice",     "ContractedUnitPrice",
          "ConsumedQuantity",  "ConsumedUnit",
          "BillingAccountId",  "BillingAccountName",
          "ProviderName",      "PublisherName",
          "InvoiceIssuerName", "ServiceName",
          "ServiceCategory",   "SkuId",
          "x_Allocation",      "x_GroupedBy",
          "x_Group",           "x_UsedGpuHours"};
}

}  // namespace

Result<FocusLedger> FocusLedger::with(const std::optional<usage::Prices>& prices, const std::string& by) {
  if (!prices || prices->currency.empty())
    return invalid("FOCUS needs costs; give --prices a file with prices and a line such as 'currency: USD'");
  FocusLedger ledger;
  ledger.prices_ = *prices;
  ledger.by_ = by;
  return ledger;
}

void FocusLedger::add(const usage::Period& window, const std::string& holder, const usage::Tenure& tenure) {
  Charges& charges = charges_[{usage::roundDown(window.since, usage::kDay), tenure.model}];
  charges.byHolder[holder].add(tenure, std::nullopt);
  charges.all.add(tenure, std::nullopt);
}

void FocusLedger::add(const usage::Period& window, const usage::CardTime& card) {
  charges_[{usage::roundDown(window.since, usage::kDay), card.model}].all.add(card);
}

Result<Table> FocusLedger::table(const usage::Period& period) const {
  Table table{focusColumns()};
  for (const auto& [key, charges] : charges_) {
    const WallTime day = key.first;
    const std::string& model = key.second;
    const auto price = prices_.of(model);
    if (!price) return invalid("FOCUS needs a cost in every row; give a price for {}, or a default", model);
    const auto addRow = [&](const char* allocation, const std::string& holder, double seconds,
                            std::optional<double> used) {
      const double hours = std::round(usage::hoursIn(seconds) * 1e4) / 1e4;
      const Cell cost = exactCell(hours * *price);
      if (hours == 0) return;
      table.rows.push_back({cost,
                            cost,
                            cost,
                            cost,
                            prices_.currency,
                            secondText(monthOf(day).since),
                            secondText(monthOf(day).until),
                            secondText(std::max(day, period.since)),
                            secondText(std::min(day + usage::kDay, period.until)),
                            "Usage",
                            "",
                            fmt::format("{} GPUs, {}", model, allocation),
                            exactCell(hours),
                            "GPU-Hours",
                            exactCell(*price),
                            exactCell(*price),
                            exactCell(hours),
                            "GPU-Hours",
                            kIssuer,
                            kIssuer,
                            kIssuer,
                            kIssuer,
                            kIssuer,
                            "Kubernetes GPUs",
                            "Compute",
                            model,
                            allocation,
                            by_,
                            holder,
                            used ? exactCell(std::round(usage::hoursIn(*used) * 1e4) / 1e4) : Cell()});
    };
    for (const auto& [holder, amounts] : charges.byHolder) addRow("held", holder, amounts.held, amounts.knownUse());
    addRow("idle", "", charges.all.idle(), std::nullopt);
    addRow("unavailable", "", charges.all.unavailable, std::nullopt);
  }
  return table;
}

}  // namespace gpumuster::api
