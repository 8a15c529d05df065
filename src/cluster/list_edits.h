#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "model/object.h"

namespace gpumuster {

/// What has happened to a list that is sorted by key. A member that came and went leaves no trace, so the edits do
/// not pile up while nobody applies them.
template <class T>
class ListEdits {
 public:
  /// The key must not be in the list now. A null member only holds its place.
  void add(const std::string& key, Shared<T> member) { edits_[key].member = std::move(member); }

  /// The key must be in the list now.
  void remove(const std::string& key) {
    const auto edit = edits_.try_emplace(key, Edit{.wasListed = true}).first;
    edit->second.member = nullptr;
    if (!edit->second.wasListed) edits_.erase(edit);
  }

  void replace(const std::string& key, Shared<T> member) {
    edits_.try_emplace(key, Edit{.wasListed = true}).first->second.member = std::move(member);
  }

  /// `list` is as it was before the first edit.
  [[nodiscard]] std::vector<Shared<T>> appliedTo(const std::vector<Shared<T>>& list, auto keyOf) const {
    std::vector<Shared<T>> result;
    result.reserve(list.size() + edits_.size());
    auto rest = list.begin();
    for (const auto& [key, edit] : edits_) {
      const auto place = std::ranges::lower_bound(rest, list.end(), key, {}, keyOf);
      result.insert(result.end(), rest, place);
      rest = edit.wasListed ? std::next(place) : place;
      if (edit.member) result.push_back(edit.member);
    }
    result.insert(result.end(), rest, list.end());
    return result;
  }

 private:
  struct Edit {
    bool wasListed = false;
    Shared<T> member;
  };

  std::map<std::string, Edit> edits_;
};

}  // namespace gpumuster
