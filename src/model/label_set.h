#pragma once

#include <iterator>
#include <memory>
#include <vector>

#include "model/labels.h"

namespace gpumuster {

/// An object's labels or annotations, sorted by key. Nodes have a hundred each and differ in few, so each entry is
/// held once for all of them.
class LabelSet {
  using Entries = std::vector<std::shared_ptr<const Labels::value_type>>;

 public:
  using value_type = Labels::value_type;

  class const_iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Labels::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    const_iterator() = default;
    explicit const_iterator(Entries::const_iterator place) : place_(place) {}
    reference operator*() const { return **place_; }
    pointer operator->() const { return place_->get(); }
    const_iterator& operator++() { return *this = const_iterator(place_ + 1); }
    const_iterator operator++(int) { return const_iterator(place_++); }
    bool operator==(const const_iterator&) const = default;

   private:
    Entries::const_iterator place_;
  };

  LabelSet() = default;
  LabelSet(const Labels& labels);
  LabelSet(std::initializer_list<value_type> entries) : LabelSet(Labels(entries)) {}

  [[nodiscard]] const_iterator begin() const { return const_iterator(entries_.begin()); }
  [[nodiscard]] const_iterator end() const { return const_iterator(entries_.end()); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const_iterator lower_bound(std::string_view key) const;
  [[nodiscard]] const_iterator find(std::string_view key) const;
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != end(); }
  [[nodiscard]] Labels copy() const { return {begin(), end()}; }

  bool operator==(const LabelSet&) const = default;

 private:
  Entries entries_;
};

/// Empty if the label is absent.
std::string_view labelValue(const LabelSet& labels, std::string_view key);

}  // namespace gpumuster
