#include "api/source.h"

namespace gpumuster::api {

std::vector<std::string> Source::warnings() const {
  std::vector<std::string> all = remarks;
  if (stale) all.insert(all.begin(), fmt::format("Out of date since {}: {}.", secondText(stale->since), stale->reason));
  return all;
}

Record<Source> sourceRecord() {
  const auto stale = Record<Staleness>("Stale", "The server knows that the answer may be out of date.")
                         .field("since", &Staleness::since, "When it was last known to be current.")
                         .field("reason", &Staleness::reason);
  return Record<Source>()
      .field("source", &Source::description, {"Source", {}, "The cluster, files or machine that the answer is about."})
      .object(
          "stale", [](const Source& it) { return it.stale.value_or(Staleness()); }, stale)
      .onlyIf([](const Source& it) { return it.stale.has_value(); })
      .field("remarks", &Source::remarks, "Sentences on what is left out.")
      .onlyIf([](const Source& it) { return !it.remarks.empty(); });
}

}  // namespace gpumuster::api
