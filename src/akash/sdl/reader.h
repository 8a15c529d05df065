#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "akash/sdl/deployment.h"
#include "akash/sdl/diagnostic.h"
#include "base/yaml.h"

namespace gpumuster::sdl {

using yaml::Node;

/// Which parsers refuse a thing.
enum Refusers : std::uint8_t { kNeither = 0, kGo = 1, kTs = 2, kBoth = 3 };

constexpr std::int64_t kMaxUint32 = 0xffff'ffff;

/// Typed access to an SDL's nodes, by one dialect's rules. Each method reports what that dialect refuses and then
/// gives something harmless, so that one pass finds every error. A null node gives the default, unreported.
class Reader {
 public:
  Reader(Dialect dialect, bool strict, Diagnostics& diagnostics)
      : dialect_(dialect), strict_(strict), diagnostics_(diagnostics) {}

  [[nodiscard]] bool isTs() const { return dialect_ == Dialect::Ts; }
  /// Some rules apply only to the services and profiles that `deployment` uses.
  void setInUse(bool inUse) { inUse_ = inUse; }
  [[nodiscard]] Refusers ifInUse(Refusers who, Refusers otherwise = kNeither) const { return inUse_ ? who : otherwise; }

  /// These point at a scalar's text, and otherwise at the key.
  void refuse(Refusers who, const Node& at, std::string message, std::string suggestion);
  void refuseKey(Refusers who, const Node& at, std::string message, std::string suggestion);
  /// For what the Go parser refuses although its meaning is plain: a warning in that dialect, unless strict.
  void tolerate(Refusers who, const Node& at, std::string message, std::string suggestion);
  void warn(std::string code, const Node& at, std::string message, std::string suggestion);

  /// The members of a mapping whose keys are the author's.
  std::span<const Node> entries(const Node& node);
  /// Whether it is a mapping. It checks the keys, and that those not ending in '?' in `keys` have a value.
  bool record(const Node& node, std::initializer_list<std::string_view> keys, Refusers ofUnknownKeys = kTs);
  /// The member, which `who` requires. Nothing is reported if `parent` is of the wrong kind, as it has been already.
  const Node& required(Refusers who, const Node& parent, std::string_view key, std::string_view example);
  /// The items that are not null.
  std::vector<const Node*> items(const Node& node);

  bool isScalar(const Node& node);
  std::string text(const Node& node);
  Texts texts(const Node& node);
  void expectOneOf(Refusers who, const Node& node, const std::vector<std::string_view>& allowed);
  /// From 0 to 2^32-1.
  std::optional<std::int64_t> number(const Node& node);
  void expectWithin(Refusers who, const Node& node, std::optional<std::int64_t> value, std::int64_t least,
                    std::int64_t most);
  bool flag(const Node& node);

 private:
  [[nodiscard]] bool isAmong(Refusers who) const { return (who & (isTs() ? kTs : kGo)) != 0; }
  bool isOfKind(const Node& node, Node::Kind kind);

  Dialect dialect_;
  bool strict_;
  Diagnostics& diagnostics_;
  bool inUse_ = true;
};

/// "the Go parser" or "the TypeScript library".
std::string_view parserName(Dialect dialect);
/// Where a message about the node points.
yaml::Position placeOf(const Node& node);

}  // namespace gpumuster::sdl
