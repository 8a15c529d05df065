#include "akash/sdl/reader.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "akash/sdl/scalars.h"
#include "base/text.h"

namespace gpumuster::sdl {
namespace {

std::string subjectOf(const Node& node) { return node.key.empty() ? "this item" : fmt::format("'{}'", node.key); }

}  // namespace

std::string_view parserName(Dialect dialect) {
  return dialect == Dialect::Go ? "the Go parser" : "the TypeScript library";
}

yaml::Position placeOf(const Node& node) {
  return node.kind == Node::Kind::Scalar ? node.textAt : yaml::Position{node.line, node.column};
}

void Reader::refuse(Refusers who, const Node& at, std::string message, std::string suggestion) {
  if (isAmong(who)) diagnostics_.add({true, "invalid", placeOf(at), std::move(message), std::move(suggestion)});
}

void Reader::refuseKey(Refusers who, const Node& at, std::string message, std::string suggestion) {
  refuse(who, {.line = at.line, .column = at.column}, std::move(message), std::move(suggestion));
}

void Reader::tolerate(Refusers who, const Node& at, std::string message, std::string suggestion) {
  if (isTs() || strict_) return refuse(who, at, std::move(message), std::move(suggestion));
  const std::string_view refusal = who == kBoth ? "both of Akash's parsers refuse" : "the Go parser refuses";
  warn("refused-by-go", at, fmt::format("{} this: {}", refusal, message), std::move(suggestion));
}

void Reader::warn(std::string code, const Node& at, std::string message, std::string suggestion) {
  diagnostics_.add({false, std::move(code), placeOf(at), std::move(message), std::move(suggestion)});
}

bool Reader::isOfKind(const Node& node, Node::Kind kind) {
  if (node.isNull() || node.kind == kind) return !node.isNull();
  if (kind == Node::Kind::Mapping) {
    refuse(kBoth, node, subjectOf(node) + " must be a mapping", "write 'key: value' lines below it, indented");
  } else if (kind == Node::Kind::Sequence) {
    refuse(kBoth, node, subjectOf(node) + " must be a list", "begin each item with '- ' on a line of its own");
  } else {
    refuse(kBoth, node, subjectOf(node) + " must be a single value", "put it in quotes if it holds ': ' or brackets");
  }
  return false;
}

std::span<const Node> Reader::entries(const Node& node) {
  return isOfKind(node, Node::Kind::Mapping) ? node.children : std::span<const Node>();
}

bool Reader::record(const Node& node, std::initializer_list<std::string_view> keys, Refusers ofUnknownKeys) {
  std::vector<std::string_view> names;
  for (const auto key : keys) names.push_back(trim(key, "?"));
  for (const Node& member : entries(node)) {
    if (!gpumuster::isAmong(names, member.key)) {
      // Part of a password can look like a key.
      const bool mayBeSecret = node.key == "credentials";
      refuseKey(ofUnknownKeys, member,
                mayBeSecret ? "unknown key in 'credentials'" : "unknown key " + subjectOf(member),
                suggestAmong(member.key, names));
    } else if (member.isNull() && gpumuster::isAmong(keys, member.key)) {
      refuse(kTs, member, subjectOf(member) + " has no value", "give it one, or leave the line out");
    }
  }
  if (node.isNull() && node.isWritten())
    refuse(kTs, node, subjectOf(node) + " has no value", "give it one, or leave the line out");
  return node.kind == Node::Kind::Mapping;
}

const Node& Reader::required(Refusers who, const Node& parent, std::string_view key, std::string_view example) {
  const Node& member = parent[key];
  const bool judged = parent.kind == Node::Kind::Mapping || (parent.isNull() && parent.isWritten() && !isTs());
  if (member.isNull() && judged && !(isTs() && member.isWritten())) {
    refuse(who, member.isWritten() ? member : parent,
           fmt::format("'{}' is missing{}", key, parent.key.empty() ? "" : " from " + subjectOf(parent)),
           fmt::format("add '{}: {}'", key, example));
  }
  return member;
}

std::vector<const Node*> Reader::items(const Node& node) {
  std::vector<const Node*> found;
  if (!isOfKind(node, Node::Kind::Sequence)) return found;
  for (const Node& item : node.children) {
    if (item.isNull()) {
      refuse(kTs, item, "this item is empty", "give it a value, or remove it");
    } else {
      found.push_back(&item);
    }
  }
  return found;
}

bool Reader::isScalar(const Node& node) { return isOfKind(node, Node::Kind::Scalar); }

std::string Reader::text(const Node& node) {
  if (isScalar(node) && !isJsString(node)) refuse(kTs, node, subjectOf(node) + " must be a string", "put it in quotes");
  return node.text;
}

Texts Reader::texts(const Node& node) {
  std::vector<std::string> all;
  for (const Node* item : items(node)) all.push_back(text(*item));
  return node.isNull() || (all.empty() && isTs()) ? Texts() : std::move(all);
}

void Reader::expectOneOf(Refusers who, const Node& node, const std::vector<std::string_view>& allowed) {
  if (node.kind != Node::Kind::Scalar || gpumuster::isAmong(allowed, node.text)) return;
  refuse(who, node, fmt::format("{} cannot be '{}'", subjectOf(node), printable(node.text, 60)),
         suggestAmong(node.text, allowed));
}

std::optional<std::int64_t> Reader::number(const Node& node) {
  if (!isScalar(node)) return std::nullopt;
  const auto value = isTs() ? jsNumber(node.text) : goNumber(node.text);
  // yaml.v3 drops a fraction.
  if (!value || *value < 0 || *value > static_cast<double>(kMaxUint32) || (isTs() && *value != std::trunc(*value))) {
    refuse(kBoth, node, fmt::format("{} must be a whole number from 0 to {}", subjectOf(node), kMaxUint32),
           "write digits alone, with no unit");
    return std::nullopt;
  }
  if (node.quoted) tolerate(kBoth, node, subjectOf(node) + " is a number in quotes", "remove the quotes");
  return static_cast<std::int64_t>(*value);
}

void Reader::expectWithin(Refusers who, const Node& node, std::optional<std::int64_t> value, std::int64_t least,
                          std::int64_t most) {
  if (!value || (*value >= least && *value <= most)) return;
  refuse(who, node,
         fmt::format("{} is {}, which is too {}", subjectOf(node), *value, *value < least ? "small" : "large"),
         fmt::format("use a value from {} to {}", least, most));
}

bool Reader::flag(const Node& node) {
  if (!isScalar(node)) return false;
  if (const auto value = coreBoolean(node.text)) {
    if (node.quoted) tolerate(kBoth, node, subjectOf(node) + " is a boolean in quotes", "remove the quotes");
    return *value;
  }
  const auto older = node.flag();
  refuse(older ? kTs : kBoth, node, subjectOf(node) + " must be true or false", "write true or false");
  return older.value_or(false);
}

}  // namespace gpumuster::sdl
