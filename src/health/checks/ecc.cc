#include <cmath>

#include "base/text.h"
#include "health/check.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kEccUncorrected{.name = "ecc-uncorrected",
                                      .severity = Severity::Failed,
                                      .when = "The memory has had uncorrected errors since the last reset.",
                                      .remedy = Remedy::Reset,
                                      .clearedBy = Gauge::EccUncorrected};

constexpr FindingCode kEccHistory{.name = "ecc-history",
                                  .severity = Severity::Info,
                                  .when = "The memory had uncorrected errors only before the last reset."};

constexpr FindingCode kSramWornOut{.name = "memory-worn-out",
                                   .severity = Severity::Failed,
                                   .when = "The SRAM has passed its threshold of errors.",
                                   .remedy = Remedy::Replace,
                                   .clearedBy = Gauge::SramExceeded};

void checkEcc(const CardUnderTest& card) {
  const auto errors = [&](Gauge gauge) { return counted(std::llround(card.orZero(gauge)), "uncorrected error"); };
  if (card[Gauge::EccUncorrected] > 0) {
    card.raise(kEccUncorrected, "its memory has had uncorrectable ECC errors",
               errors(Gauge::EccUncorrected) + " since the last reset");
  } else if (card[Gauge::EccUncorrectedEver] > 0) {
    card.raise(kEccHistory, "its memory has had uncorrectable ECC errors in the past",
               errors(Gauge::EccUncorrectedEver) + " in its life");
  }
  if (card[Gauge::SramExceeded] > 0)
    card.raise(kSramWornOut, "its SRAM has had too many errors", "the SRAM threshold is exceeded");
}

}  // namespace

Check eccCheck() {
  return {.title = "Memory errors",
          .codes = {kEccUncorrected, kEccHistory, kSramWornOut},
          .inputs = {{"ecc", "each card's count of uncorrected errors", {Gauge::EccUncorrected}}},
          .onCard = checkEcc};
}

}  // namespace gpumuster::health
