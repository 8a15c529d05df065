#include "base/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <array>
#include <map>
#include <new>
#include <set>

#include "base/function_ref.h"
#include "base/text.h"

namespace gpumuster::yaml {
namespace {

using Kind = Node::Kind;

std::string textOf(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

struct Event {
  yaml_event_type_t type = YAML_NO_EVENT;
  /// Complete for a scalar; only the line otherwise.
  Node node;
  std::string anchor;
};

Position positionOf(const yaml_mark_t& mark) {
  return {static_cast<int>(mark.line) + 1, static_cast<int>(mark.column) + 1};
}

Event convert(const yaml_event_t& raw) {
  const Position at = positionOf(raw.start_mark);
  Event event{.type = raw.type, .node = {.line = at.line, .column = at.column}};
  if (raw.type == YAML_ALIAS_EVENT) event.anchor = textOf(raw.data.alias.anchor);
  if (raw.type == YAML_SEQUENCE_START_EVENT) event.anchor = textOf(raw.data.sequence_start.anchor);
  if (raw.type == YAML_MAPPING_START_EVENT) event.anchor = textOf(raw.data.mapping_start.anchor);
  if (raw.type == YAML_SCALAR_EVENT) {
    const auto& scalar = raw.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    event.anchor = textOf(scalar.anchor);
    event.node.quoted = scalar.style != YAML_PLAIN_SCALAR_STYLE || textOf(scalar.tag) == YAML_STR_TAG;
    if (event.node.quoted || !(text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL")) {
      event.node.kind = Kind::Scalar;
      event.node.text = text;
      event.node.textAt = at;
    }
  }
  return event;
}

struct Extent {
  std::size_t bytes = 0;
  int depth = 0;
};

Extent extentOf(const Node& node) {
  Extent extent{sizeof(Node) + node.key.size() + node.text.size(), 0};
  for (const auto& child : node.children) {
    const Extent inner = extentOf(child);
    extent = {extent.bytes + inner.bytes, std::max(extent.depth, inner.depth + 1)};
  }
  return extent;
}

class Parser {
 public:
  /// With `faults`, each is also noted there, and duplicate keys are only noted.
  Parser(std::string_view text, const Receiver& onItem, std::size_t maxAliasBytes, std::vector<SyntaxError>* faults)
      : text_(text), onItem_(onItem), maxAliasBytes_(maxAliasBytes), faults_(faults) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
                                 text.size());
  }
  Parser(const Parser&) = delete;
  ~Parser() { yaml_parser_delete(&parser_); }

  Result<> run(FunctionRef<Result<>(Node&)> onDocument) {
    while (true) {
      const Event event = TRY(next());
      if (event.type == YAML_STREAM_END_EVENT) return {};
      if (event.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      values_ = 0;
      Node document = TRY(readNext(0, onItem_ != nullptr));
      if (!document.isNull()) TRY(onDocument(document));
    }
  }

 private:
  Result<Event> next() {
    yaml_event_t raw;
    if (yaml_parser_parse(&parser_, &raw) == 0) return syntaxError();
    Event event = convert(raw);
    yaml_event_delete(&raw);
    return event;
  }

  void note(Position at, const std::string& message, std::string suggestion) const {
    if (faults_ != nullptr) faults_->push_back({at, message, std::move(suggestion)});
  }

  [[nodiscard]] Error fail(const Node& at, const std::string& message, std::string suggestion) const {
    note({at.line, at.column}, message, std::move(suggestion));
    return at.error(message);
  }

  [[nodiscard]] Error syntaxError() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = text_.substr(0, parser_.problem_offset);
      const Position at{static_cast<int>(std::ranges::count(before, '\n')) + 1,
                        static_cast<int>(before.size() - (before.rfind('\n') + 1)) + 1};
      note(at, parser_.problem, "save the file as UTF-8, without control characters");
      return invalid("line {}: {}; save the file as UTF-8", at.line, parser_.problem);
    }
    const bool tab = parser_.buffer.pointer != nullptr && *parser_.buffer.pointer == '\t';
    const Position at = positionOf(parser_.problem_mark);
    const std::string problem =
        fmt::format("{}{}{}", parser_.problem != nullptr ? parser_.problem : "not valid YAML",
                    parser_.context != nullptr ? " " : "", parser_.context != nullptr ? parser_.context : "");
    const int begun = parser_.context != nullptr ? positionOf(parser_.context_mark).line : at.line;
    // What was left open is found wanting only later, perhaps at the very end.
    const bool leftOpen = parser_.context != nullptr && !tab &&
                          (parser_.error == YAML_SCANNER_ERROR || (parser_.eof != 0 && parser_.unread <= 1));
    note(leftOpen ? positionOf(parser_.context_mark) : at, tab ? "a tab is used for indentation" : problem,
         tab ? "indent with spaces, not tabs"
             : fmt::format("check the indentation, quotes and brackets from line {} on; quote text that holds ': ', "
                           "or begins with a sign such as * & ! % @",
                           begun));
    return invalid("line {}, column {}: {}{}", at.line, at.column, problem,
                   tab ? "; indent with spaces, not tabs" : "");
  }

  Result<Node> readNext(int depth, bool streamed) {
    Event event = TRY(next());
    return read(std::move(event), depth, streamed);
  }

  Result<Node> read(Event event, int depth, bool streamed) {
    Node& node = event.node;
    if (++values_ > kMaxValues)
      return fail(node, fmt::format("one document has more than the limit of {} values", kMaxValues), "split it");
    if (event.type == YAML_ALIAS_EVENT) return expandAlias(event, depth);
    if (depth > kMaxDepth) return tooDeep(node);
    if (event.type == YAML_SEQUENCE_START_EVENT) TRY(readSequence(node, depth, streamed));
    if (event.type == YAML_MAPPING_START_EVENT) TRY(readMapping(node, depth));
    if (!event.anchor.empty()) {
      TRY(chargeCopy(node, node, depth));
      anchors_[event.anchor] = node;
    }
    return std::move(node);
  }

  [[nodiscard]] Error tooDeep(const Node& at) const {
    return fail(at, fmt::format("nested more than {} levels deep", kMaxDepth), "look for unclosed brackets");
  }

  Result<> chargeCopy(const Node& copied, const Node& at, int depth) {
    const Extent extent = extentOf(copied);
    aliasBytes_ += extent.bytes;
    if (aliasBytes_ > maxAliasBytes_) {
      return fail(at, fmt::format("aliases expand to more than {} MiB", maxAliasBytes_ >> 20),
                  "use fewer aliases, and none inside an anchor that is itself used many times");
    }
    if (depth + extent.depth > kMaxDepth) return tooDeep(at);
    return {};
  }

  Result<Node> expandAlias(const Event& alias, int depth) {
    const auto found = anchors_.find(alias.anchor);
    if (found == anchors_.end()) {
      // What looks like an alias may be a password that begins with a star.
      note({alias.node.line, alias.node.column}, "no anchor of this name comes before the alias",
           "define the anchor first, or quote text that begins with *");
      return alias.node.error(fmt::format("no anchor &{} comes before it", alias.anchor));
    }
    TRY(chargeCopy(found->second, alias.node, depth));
    Node copy = found->second;
    copy.line = alias.node.line;
    copy.column = alias.node.column;
    return copy;
  }

  Result<> readSequence(Node& sequence, int depth, bool streamed) {
    sequence.kind = Kind::Sequence;
    while (true) {
      Event event = TRY(next());
      if (event.type == YAML_SEQUENCE_END_EVENT) return {};
      const std::size_t held = values_;
      Node item = TRY(read(std::move(event), depth + 1, false));
      if (streamed) {
        values_ = held;
        TRY(onItem_(item));
      } else {
        sequence.children.push_back(std::move(item));
      }
    }
  }

  Result<> readMapping(Node& mapping, int depth) {
    mapping.kind = Kind::Mapping;
    std::set<std::string> keys;
    std::vector<Node> merged;
    while (true) {
      Event event = TRY(next());
      if (event.type == YAML_MAPPING_END_EVENT) return merge(std::move(merged), keys, mapping);
      const Node key = TRY(read(std::move(event), depth + 1, false));
      if (key.kind != Kind::Scalar)
        return fail(key, "a key must be text", "quote it, and any value that begins with {{");
      Node value = TRY(readNext(depth + 1, onItem_ && depth == 0 && key.text == "items"));
      value.key = key.text;
      value.line = key.line;
      value.column = key.column;
      if (key.text != "<<" || key.quoted) {
        if (keys.insert(key.text).second) {
          mapping.children.push_back(std::move(value));
          continue;
        }
        Error twice = fail(key, fmt::format("the key '{}' appears twice", key.text), "remove or rename the duplicate");
        if (faults_ == nullptr) return twice;
      } else if (value.kind == Kind::Sequence) {
        std::ranges::move(value.children, std::back_inserter(merged));
      } else {
        merged.push_back(std::move(value));
      }
    }
  }

  // The mapping's own keys win over merged ones, and earlier sources over later.
  Result<> merge(std::vector<Node> sources, std::set<std::string>& keys, Node& mapping) const {
    for (Node& source : sources) {
      if (source.kind != Kind::Mapping)
        return fail(source, "'<<' takes a mapping or a list of mappings", "write <<: *NAME");
      for (Node& member : source.children) {
        if (keys.insert(member.key).second) mapping.children.push_back(std::move(member));
      }
    }
    return {};
  }

  std::string_view text_;
  const Receiver& onItem_;
  const std::size_t maxAliasBytes_;
  std::vector<SyntaxError>* faults_;
  yaml_parser_t parser_{};
  std::map<std::string, Node> anchors_;
  std::size_t aliasBytes_ = 0;
  std::size_t values_ = 0;
};

// JSON writes a character beyond U+FFFF as two escapes, and YAML as one.
std::string withYamlEscapes(std::string_view json) {
  std::string text;
  while (contains(json, "\\")) {
    text += cut(json, "\\").first;
    json.remove_prefix(json.find('\\'));
    const auto unitAt = [&](std::size_t at) {
      return json.size() >= at + 6 && json.substr(at, 2) == "\\u" ? parseInteger(json.substr(at + 2, 4), 16).value_or(0)
                                                                  : 0;
    };
    const bool paired = unitAt(0) >> 10 == 0x36 && unitAt(6) >> 10 == 0x37;
    text += paired ? fmt::format("\\U{:08x}", 0x10000 + ((unitAt(0) & 0x3ff) << 10 | (unitAt(6) & 0x3ff)))
                   : std::string(json.substr(0, 2));
    json.remove_prefix(std::min<std::size_t>(paired ? 12 : 2, json.size()));
  }
  return text.append(json);
}

// JSON may hold DEL, the C1 controls and the noncharacters as they are, and YAML only as escapes.
std::string withPrintablesOnly(std::string_view json) {
  std::string text;
  while (!json.empty()) {
    const CodePoint first = firstCodePoint(json).value_or(CodePoint{0, 1});
    const bool isBarred =
        (first.value >= 0x7f && first.value <= 0x9f) || first.value == 0xfffe || first.value == 0xffff;
    isBarred ? text += fmt::format("\\u{:04x}", static_cast<unsigned>(first.value))
             : text += json.substr(0, first.bytes);
    json.remove_prefix(first.bytes);
  }
  return text;
}

Result<> runParser(std::string_view text, FunctionRef<Result<>(Node&)> onDocument, const Receiver& onItem,
                   std::size_t maxAliasBytes, std::vector<SyntaxError>* faults) {
  const bool mayBeJson = trim(text).starts_with('{') || trim(text).starts_with('[');
  const auto isBeyondAscii = [](unsigned char byte) { return byte >= 0x7f; };
  if (!mayBeJson || (!contains(text, "\\u") && std::ranges::none_of(text, isBeyondAscii)))
    return Parser(text, onItem, maxAliasBytes, faults).run(onDocument);
  const std::string converted = withPrintablesOnly(withYamlEscapes(text));
  return Parser(converted, onItem, maxAliasBytes, faults).run(onDocument);
}

void appendJson(const Node& node, std::string& out) {
  if (node.kind == Kind::Null) {
    out += "null";
  } else if (node.kind == Kind::Scalar) {
    const auto number = parseInteger(node.text);
    const bool literal =
        node.text == "true" || node.text == "false" || (number && std::to_string(*number) == node.text);
    if (literal && !node.quoted) {
      out += node.text;
    } else {
      appendJsonString(node.text, out);
    }
  } else {
    const bool mapping = node.kind == Kind::Mapping;
    out += mapping ? '{' : '[';
    for (const Node& child : node.children) {
      if (&child != node.children.data()) out += ',';
      if (mapping) {
        appendJsonString(child.key, out);
        out += ':';
      }
      appendJson(child, out);
    }
    out += mapping ? '}' : ']';
  }
}

}  // namespace

const Node& Node::operator[](std::string_view name) const {
  static const Node kAbsent;
  const auto found = std::ranges::find(children, name, &Node::key);
  return kind == Kind::Mapping && found != children.end() ? *found : kAbsent;
}

bool Node::hasAnywhere(std::string_view name) const {
  return std::ranges::any_of(children, [&](const Node& child) { return child.key == name || child.hasAnywhere(name); });
}

Result<> Node::expect(Kind wanted) const {
  if (isNull() || kind == wanted) return {};
  const char* what = wanted == Kind::Mapping    ? "a mapping of keys to values"
                     : wanted == Kind::Sequence ? "a list"
                                                : "text";
  return error(key.empty() ? fmt::format("expected {}", what) : fmt::format("'{}' must be {}", key, what));
}

Result<> Node::expectKeys(std::initializer_list<std::string_view> known) const {
  TRY(expect(Kind::Mapping));
  for (const Node& member : children) {
    if (isAmong(known, member.key)) continue;
    return member.error(
        fmt::format("unknown key '{}'; expected {}", member.key, join({known.begin(), known.end()}, ", ")));
  }
  return {};
}

Result<bool> Node::flag() const {
  const std::string word = lowerCase(text);
  if (isAmong(std::array{"true", "yes", "on", "y"}, word)) return true;
  if (isNull() || isAmong(std::array{"false", "no", "off", "n"}, word)) return false;
  return error(fmt::format("'{}' must be true or false", key));
}

Result<std::vector<std::string>> Node::texts() const {
  TRY(expect(Kind::Sequence));
  std::vector<std::string> all;
  for (const Node& item : children) {
    TRY(item.expect(Kind::Scalar));
    all.push_back(item.text);
  }
  return all;
}

Error Node::error(std::string_view message) const {
  return line == 0 ? invalid("{}", message) : invalid("line {}: {}", line, message);
}

std::string Node::toJson() const {
  std::string out;
  appendJson(*this, out);
  return out;
}

Result<> parseStream(std::string_view text, const Receiver& onDocument, const Receiver& onItem) {
  return runParser(text, [&](Node& document) { return onDocument(document); }, onItem, kMaxAliasBytes, nullptr);
}

Survey survey(std::string_view text, std::size_t maxAliasBytes) {
  Survey found;
  const auto keep = [&](Node& document) -> Result<> {
    found.documents.push_back(std::move(document));
    return {};
  };
  found.complete = runParser(text, keep, nullptr, maxAliasBytes, &found.faults).has_value();
  return found;
}

Result<Node> parse(std::string_view text) {
  Node only;
  const auto keep = [&](Node& document) -> Result<> {
    if (!only.isNull()) return document.error("expected one document, found a second");
    only = std::move(document);
    return {};
  };
  TRY(runParser(text, keep, nullptr, kMaxAliasBytes, nullptr));
  return only;
}

}  // namespace gpumuster::yaml
