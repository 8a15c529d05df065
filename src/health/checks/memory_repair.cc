#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "health/check.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kRemapFailed{.name = "row-remap-failed",
                                   .severity = Severity::Failed,
                                   .when = "A bad row could not be remapped.",
                                   .remedy = Remedy::Replace,
                                   .clearedBy = Gauge::RemapFailed};

constexpr FindingCode kRemapPending{.name = "row-remap-pending",
                                    .severity = Severity::Failed,
                                    .when = "A bad row stays in use until the next reset.",
                                    .remedy = Remedy::Reset,
                                    .clearedBy = Gauge::RemapPending};

constexpr FindingCode kPagesPending{.name = "page-retirement-pending",
                                    .severity = Severity::Failed,
                                    .when = "A bad page stays in use until the next reset.",
                                    .remedy = Remedy::Reset,
                                    .clearedBy = Gauge::PagesPending};

constexpr FindingCode kRepairPending{.name = "repair-pending",
                                     .severity = Severity::Failed,
                                     .when = "A memory channel or TPC is repaired at the next reset.",
                                     .remedy = Remedy::Reset,
                                     .clearedBy = Gauge::RepairPending};

constexpr FindingCode kPagesWornOut{.name = "memory-worn-out",
                                    .severity = Severity::Failed,
                                    .when = "63 pages are retired, which is all that can be.",
                                    .remedy = Remedy::Replace,
                                    .clearedBy = Gauge::PagesUncorrected};

constexpr FindingCode kMemoryWearing{.name = "memory-wearing",
                                     .when = "512 rows, or more than 15 pages, are out of use for uncorrected errors.",
                                     .action = "contact the vendor if the number grows"};

void checkMemoryRepair(const CardUnderTest& card) {
  constexpr double kManyRows = 512;
  constexpr double kMostPages = 63;
  constexpr double kManyPages = 15;
  const double badRows = card.orZero(Gauge::RowsUncorrected);
  const double wornPages = card.orZero(Gauge::PagesCorrected);
  const double badPages = card.orZero(Gauge::PagesUncorrected);
  const std::string rows = counted(std::llround(badRows), "row") + " remapped for uncorrected errors";
  const std::string pages =
      fmt::format("{:.0f} pages retired for corrected errors, and {:.0f} for uncorrected ones", wornPages, badPages);

  if (card[Gauge::RemapFailed] > 0) {
    card.raise(kRemapFailed, "a bad row of its memory could not be remapped", rows);
  } else if (card[Gauge::RemapPending] > 0) {
    card.raise(kRemapPending, "a row remap is pending, so a bad row is still in use", rows);
  }
  if (card[Gauge::PagesPending] > 0)
    card.raise(kPagesPending, "a page retirement is pending, so a bad page is still in use", pages);
  if (card[Gauge::RepairPending] > 0)
    card.raise(kRepairPending, "the repair of a memory channel or TPC is pending", "the repair flag is set");
  if (wornPages + badPages >= kMostPages) {
    card.raise(kPagesWornOut, "it can retire no more pages", pages);
  } else if (badPages > kManyPages || badRows >= kManyRows) {
    card.raise(kMemoryWearing, "much of its memory has been taken out of use", badRows >= kManyRows ? rows : pages);
  }
}

}  // namespace

Check memoryRepairCheck() {
  return {.title = "Memory repair",
          .codes = {kRemapFailed, kRemapPending, kPagesPending, kRepairPending, kPagesWornOut, kMemoryWearing},
          .inputs = {{"memory-repair",
                      "each NVIDIA card's remapped rows or retired pages",
                      {Gauge::RemapPending, Gauge::PagesPending},
                      true}},
          .onCard = checkMemoryRepair};
}

}  // namespace gpumuster::health
