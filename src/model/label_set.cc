#include "model/label_set.h"

#include <algorithm>

#include "base/intern.h"

namespace gpumuster {

LabelSet::LabelSet(const Labels& labels) {
  entries_.reserve(labels.size());
  for (const value_type& entry : labels) entries_.push_back(intern(entry, hashOf(entry.first, entry.second)));
}

LabelSet::const_iterator LabelSet::lower_bound(std::string_view key) const {
  return const_iterator(
      std::ranges::lower_bound(entries_, key, {}, [](const auto& entry) { return std::string_view(entry->first); }));
}

LabelSet::const_iterator LabelSet::find(std::string_view key) const {
  const const_iterator found = lower_bound(key);
  return found != end() && found->first == key ? found : end();
}

std::string_view labelValue(const LabelSet& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found == labels.end() ? std::string_view() : found->second;
}

}  // namespace gpumuster
