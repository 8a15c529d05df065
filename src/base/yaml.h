#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpumuster::yaml {

constexpr int kMaxDepth = 100;
/// Of one document, or of one item that is streamed. No object that the API server accepts has as many.
constexpr std::size_t kMaxValues = 1'000'000;
/// How much aliases may add to one stream, counting text and nodes.
constexpr std::size_t kMaxAliasBytes = 64 << 20;

/// Counted from 1; zero for what is not in the text.
struct Position {
  int line = 0;
  int column = 0;
  auto operator<=>(const Position&) const = default;
};

/// A YAML value with aliases and merge keys resolved. Scalars stay text.
struct Node {
  enum class Kind : std::uint8_t { Null, Scalar, Sequence, Mapping };

  Kind kind = Kind::Null;
  bool quoted = false;
  /// Where its key begins, or else the value itself.
  int line = 0;
  int column = 0;
  /// Where a scalar's text is, which for an alias is at its anchor.
  Position textAt;
  /// Its key, if this is a member of a mapping.
  std::string key;
  std::string text;
  std::vector<Node> children;

  /// The member called `name`, or a null node.
  const Node& operator[](std::string_view name) const;
  [[nodiscard]] bool isNull() const { return kind == Kind::Null; }
  /// True also of a key with a null value.
  [[nodiscard]] bool isWritten() const { return line != 0; }
  /// Whether it has a member of that name at any depth.
  [[nodiscard]] bool hasAnywhere(std::string_view name) const;
  /// Fails, naming the line, unless this is null or of that kind.
  Result<> expect(Kind wanted) const;
  /// Fails unless this is null, or a mapping with no other keys.
  Result<> expectKeys(std::initializer_list<std::string_view> known) const;
  /// YAML 1.1's booleans, as Kubernetes reads them; false for null.
  Result<bool> flag() const;
  /// The texts of a list of scalars; none for null.
  Result<std::vector<std::string>> texts() const;
  /// An error that begins with this node's line, if it has one.
  [[nodiscard]] Error error(std::string_view message) const;
  [[nodiscard]] std::string toJson() const;
};

using Receiver = std::function<Result<>(const Node&)>;

/// Gives each document that is not empty to `onDocument`. With `onItem`, the members of a document's "items" list,
/// or of a document that is a list, go there as they are read and are not kept. Duplicate keys are errors.
Result<> parseStream(std::string_view text, const Receiver& onDocument, const Receiver& onItem = nullptr);

/// A stream of at most one document; a null node if there is none.
Result<Node> parse(std::string_view text);

/// It quotes no value, so it is safe to show whatever the text holds.
struct SyntaxError {
  Position at;
  std::string message;
  std::string suggestion;
};

struct Survey {
  std::vector<Node> documents;
  std::vector<SyntaxError> faults;
  /// False if the last fault ended the reading.
  bool complete = false;
};

/// For a checker: reads on past duplicate keys, keeping the first of each.
Survey survey(std::string_view text, std::size_t maxAliasBytes);

}  // namespace gpumuster::yaml
