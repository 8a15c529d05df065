#include "health/check.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kUnrepairable{
    .name = "memory-worn-out",
    .severity = Severity::Failed,
    .when = "The driver has set its flag for memory that it cannot repair. Only recent drivers have that flag.",
    .remedy = Remedy::Replace,
    .clearedBy = Gauge::Unrepairable};

void checkUnrepairableMemory(const CardUnderTest& card) {
  if (card[Gauge::Unrepairable] > 0)
    card.raise(kUnrepairable, "its memory cannot be repaired", "the flag for unrepairable memory is set");
}

}  // namespace

Check unrepairableMemoryCheck() {
  return {.title = "Unrepairable memory", .codes = {kUnrepairable}, .onCard = checkUnrepairableMemory};
}

}  // namespace gpumuster::health
