#include "views/holding_json.h"

#include "base/text.h"
#include "views/view.h"

namespace gpumuster::views {

Json holderJson(const ledger::Holding& holding, const ledger::Holder& holder) {
  const auto count = static_cast<double>(holder.count);
  return {{"namespace", holding.namespaceName()},
          {"pod", orNull(std::string(holding.podName()))},
          {"container", orNull(holder.container)},
          {"workload", orNull(holding.workload())},
          {"scheme", ledger::schemeName(holding.scheme)},
          {"count", holder.count},
          {"share", amountJson(holder.share * count)},
          {"memory_bytes", holder.memoryBytes ? Json(*holder.memoryBytes * holder.count) : Json()},
          {"cores_percent", holder.cores ? amountJson(*holder.cores * count) : Json()},
          {"mig_profile", orNull(holder.migProfile)},
          {"claim", orNull(holder.claim)}};
}

Json askJson(const ledger::Ask& ask) {
  const bool isOfMemory = ask.memoryUnits > 0;
  const bool isUnit = ledger::isDevicePlugin(ask.scheme) || ask.scheme == ledger::Scheme::Dra;
  return {{"container", orNull(ask.container)},
          {"scheme", ledger::schemeName(ask.scheme)},
          {"resource", ask.resource},
          {"count", ask.cards},
          {"memory_bytes", isOfMemory && !isUnit ? Json(ask.bytesOn(0, ask.unitBytes)) : Json()},
          {"memory_percent", isOfMemory || isUnit ? Json() : amountJson(static_cast<double>(ask.millionths) / 10'000)},
          {"cores_percent", isUnit ? Json() : Json(ask.cores)}};
}

std::string asksText(const ledger::Asks& asks) {
  std::vector<std::string> parts;
  for (const auto& ask : asks) parts.push_back(ask.text());
  return join(parts, ", ");
}

}  // namespace gpumuster::views
