#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/objects.h"

namespace gpumuster::labels {

/// The parts of a Node that gpumuster writes. A taint's key is its id().
enum class Field : std::uint8_t { Label, Annotation, Resource, Taint };
constexpr std::array<Field, 4> kFields{Field::Label, Field::Annotation, Field::Resource, Field::Taint};

/// "label", "annotation", "resource" or "taint".
std::string_view fieldName(Field field);
/// Null if the node has no such entry.
std::optional<std::string> valueOn(const Node& node, Field field, const std::string& key);

template <class T>
class ByField {
 public:
  T& operator[](Field field) { return all_.at(static_cast<std::size_t>(field)); }
  const T& operator[](Field field) const { return all_.at(static_cast<std::size_t>(field)); }
  bool operator==(const ByField&) const = default;

 private:
  std::array<T, kFields.size()> all_;
};

/// When an entry is written, and when gpumuster comes to own it, which lets it remove the entry later.
enum class Ownership : std::uint8_t {
  Own,           // Kept at its value, and owned from the moment it has that value.
  OwnIfWritten,  // Kept at its value, and owned once gpumuster has had to write it.
  Borrow,        // Kept at its value for a program that is on its way out, and never owned.
  Provisional,   // A best guess: written only where absent.
  Share,         // Others write it too: written only where absent, and disowned when they change it.
};

struct Item {
  std::string value;
  /// What gives it, as a path that begins with the family: "nfd/source/pci.device", "nfd/rule/OBJECT/RULE".
  std::string origin;
  std::string reason;
  Ownership claim = Ownership::Own;
  /// Counts up in the order in which items were wanted.
  std::size_t order = 0;
};

/// Something that cost a label. The same cause gives the same Problem on every node.
struct Problem {
  enum class Kind : std::uint8_t {
    RuleFailed,
    RuleFlawed,
    OutputInvalid,
    OutputRefused,
    InputUnusable,
    Inherited,
    Kept
  };
  Kind kind;
  std::string message;
  /// The object at fault, if it is not the node.
  std::optional<ObjectReference> about;

  auto operator<=>(const Problem&) const = default;
};

/// Stable, and in the order of Problem::Kind: the reasons of Events, and the values of a metric's label.
constexpr std::array<std::string_view, 7> kProblemReasons{
    "RuleFailed", "RuleFlawed", "OutputInvalid", "OutputRefused", "InputUnusable", "Inherited", "Kept"};

/// Why a label, or any that begins with `key`, is not given.
struct Miss {
  std::string key;
  bool isPrefix = false;
  std::string reason;
};

/// What the enabled families make of one node.
class Wanted {
 public:
  /// Of keys, values and origins together. With the records of ownership, that stays within a Node's annotations.
  static constexpr std::size_t kMaxBytes = 64 << 10;

  /// Replaces any earlier item with that key. What the API server would refuse becomes a Problem instead, which names
  /// `source`.
  void add(Field field, const std::string& key, Item item, std::string_view source = {},
           const std::optional<ObjectReference>& about = {});
  void withdraw(Field field, const std::string& key) { items_[field].erase(key); }
  /// What the origin gives is not known in full just now, so what it gave before stays. One that ends in a slash stands
  /// for all below it.
  void markUnsure(std::string origin, std::string reason) { unsure_.emplace(std::move(origin), std::move(reason)); }
  /// Null if the origin is sure.
  [[nodiscard]] const std::string* whyUnsure(std::string_view origin) const;

  [[nodiscard]] const std::map<std::string, Item>& operator[](Field field) const { return items_[field]; }
  [[nodiscard]] const Item* find(Field field, const std::string& key) const;

  std::vector<Problem> problems;
  std::vector<Miss> misses;
  /// The labels that something gives, and that the configuration leaves out.
  Names filteredOut;
  /// By origin, the rules whose silence about a label comes from the node, with the features that they ask for.
  std::map<std::string, std::vector<std::string>> featuresByRefutingRule;

 private:
  ByField<std::map<std::string, Item>> items_;
  Labels unsure_;
  Names origins_;
  std::size_t bytes_ = 0;
  std::size_t count_ = 0;
};

}  // namespace gpumuster::labels
