#include "health/parsers/captures.h"

#include "base/text.h"
#include "health/parsers/lines.h"

namespace gpumuster::health {

Capture readCapture(std::string_view text) {
  // Kubernetes objects can quote anything.
  const std::string_view head = trim(headOf(text), " \t\r\n[");
  if (head.starts_with('{') ? contains(head, "\"apiVersion\"")
                            : hasLineWith(text, "apiVersion:") || hasLineWith(text, "- apiVersion:"))
    return std::nullopt;
  for (const auto read : {readRocmSmi, readExporter, readNvidiaSmi, readIbstat, readKernelLog}) {
    if (Capture capture = read(text); !capture || *capture) return capture;
  }
  return std::nullopt;
}

}  // namespace gpumuster::health
