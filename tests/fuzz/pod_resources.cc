#include "host/kubelet.h"
#include "model/report_json.h"
#include "targets.h"

namespace gpumuster::fuzz {

void podResources(std::string_view bytes) {
  const auto section = host::decodePodResources(bytes);
  if (!section) return;
  const auto stored = decodeReport(encodeReport({.kubelet = *section}));
  require(stored && stored->kubelet == *section, "a report holds whatever is decoded");
}

}  // namespace gpumuster::fuzz
