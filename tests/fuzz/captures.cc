#include "health/parsers/captures.h"

#include "invariants.h"
#include "targets.h"

namespace gpumuster::fuzz {

void captures(std::string_view bytes) {
  if (const auto capture = health::readCapture(bytes); succeeded(capture) && *capture) requireJudged(**capture);
}

}  // namespace gpumuster::fuzz
