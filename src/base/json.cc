#include "base/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpumuster {
namespace {

// JSON leaves bare some characters that YAML forbids or reads as line breaks.
std::string doubleQuoted(const std::string& text) {
  std::string quoted = "\"";
  for (std::string_view rest = text; !rest.empty();) {
    const auto [value, bytes] = firstCodePoint(rest).value_or(CodePoint{0xfffd, 1});
    if (value == '"' || value == '\\') quoted += '\\';
    const bool bare = (value >= ' ' && value < 0x7f) || (value >= 0xa0 && value < 0x2028) ||
                      (value > 0x2029 && value < 0xfeff) || value > 0xffff;
    quoted += bare ? std::string(rest.substr(0, bytes)) : fmt::format("\\u{:04x}", static_cast<std::uint32_t>(value));
    rest.remove_prefix(bytes);
  }
  return quoted + '"';
}

// Plain only where no YAML version could read the text as anything but that string.
std::string yamlString(const std::string& text) {
  constexpr std::array kKeywords{"true", "false", "null", "yes", "no", "on", "off", "y", "n"};
  const bool plain =
      !text.empty() && isAlphanumeric(text.front()) && !isDigit(text.front()) && text.back() != ' ' &&
      std::ranges::all_of(text, [](char c) { return isAlphanumeric(c) || contains(" -_./()", {&c, 1}); }) &&
      std::ranges::find(kKeywords, lowerCase(text)) == kKeywords.end();
  return plain ? text : doubleQuoted(text);
}

// The cursor is already where the first line goes; later lines get `indent`.
void appendYaml(const Json& value, const std::string& indent, std::string& out) {
  if (!value.is_structured() || value.empty()) {
    out += (value.is_string() ? yamlString(value.get_ref<const std::string&>()) : toJsonText(value)) + '\n';
    return;
  }
  for (auto child = value.begin(); child != value.end(); ++child) {
    if (child != value.begin()) out += indent;
    if (value.is_array()) {
      out += "- ";
    } else {
      out += yamlString(child.key()) + (child->is_structured() && !child->empty() ? ":\n  " + indent : ": ");
    }
    appendYaml(*child, indent + "  ", out);
  }
}

void appendIndented(std::string_view text, std::string_view lineBreak, std::string& out) {
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    (out += text.substr(0, end)) += lineBreak;
    text.remove_prefix(end + 1);
  }
  out += text;
}

}  // namespace

std::string toJsonText(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string toJsonText(const Json& document, int indent, std::initializer_list<LongList> lists) {
  constexpr std::size_t kRoomForAnItem = 4 << 10;
  constexpr std::size_t kMostRoom = 128 << 20;
  const auto lineAt = [&](int depth) {
    return indent < 0 ? "" : '\n' + std::string(static_cast<std::size_t>(depth * indent), ' ');
  };
  const std::string memberLine = lineAt(1);
  const std::string itemLine = lineAt(2);

  std::string out = "{";
  // Growing would hold two copies at once. Room that stays unused is never resident.
  std::size_t room = 0;
  for (const LongList& list : lists) room += list.count * kRoomForAnItem;
  out.reserve(std::min(room, kMostRoom));
  for (auto member = document.begin(); member != document.end(); ++member) {
    if (member != document.begin()) out += ',';
    out += memberLine + toJsonText(member.key()) + (indent < 0 ? ":" : ": ");
    const auto* list = std::ranges::find_if(lists, [&](const LongList& one) { return member.key() == one.key; });
    if (list == lists.end()) {
      appendIndented(toJsonText(*member, indent), memberLine, out);
      continue;
    }
    const std::size_t whileEmpty = (out += '[').size();
    list->items([&](const Json& item) {
      if (out.size() > whileEmpty) out += ',';
      appendIndented(toJsonText(item, indent), itemLine, out += itemLine);
    });
    out += out.size() > whileEmpty ? memberLine + ']' : "]";
  }
  out += lineAt(0) + "}\n";
  return out;
}

std::string toYamlText(const Json& document) {
  std::string out;
  appendYaml(document, "", out);
  return out;
}

}  // namespace gpumuster
