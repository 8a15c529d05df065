#include "health/checks/withholding_limit.h"

#include <fmt/format.h>

#include "base/text.h"
#include "health/check.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kWithholdingLimited{
    .name = "withholding-limited",
    .when = "More cards have failed than `--max-withheld` allows to be withheld.",
    .action = "look for a common cause or a wrong rule; if the failures are real, raise --max-withheld"};

}  // namespace

Finding withholdingLimitFinding(const Withholding& withholding) {
  return kWithholdingLimited.finding(
      {.summary = fmt::format("only {} of {} are withheld, because --max-withheld is {}%", withholding.withheld,
                              counted(withholding.failed, "failed card"), withholding.limitPercent)});
}

Check withholdingLimitCheck() { return {.title = "The limit on withholding", .codes = {kWithholdingLimited}}; }

}  // namespace gpumuster::health
