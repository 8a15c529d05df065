#include "audit/label_groups.h"

#include "base/text.h"

namespace gpumuster::audit {

std::string labelOfGroup(const Node& node, const LabelGroup& group) {
  for (const auto prefix : split(group.keys, " ")) {
    const auto found = node.labels.lower_bound(prefix);
    if (found != node.labels.end() && found->first.starts_with(prefix)) return found->first + '=' + found->second;
  }
  return "";
}

std::string cureFor(const Names& writers, const std::string& node) {
  return fmt::format("restart what writes them ({}); 'gpumuster why {}' shows what they should be",
                     join({writers.begin(), writers.end()}, "; "), node);
}

}  // namespace gpumuster::audit
