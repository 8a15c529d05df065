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

}  // namespace

std::string toJsonText(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string toJsonText(const Json& document, int indent, std::string_view key, std::size_t count, JsonItems items) {
  const auto lineAt = [&](int depth) {
    return indent < 0 ? "" : '\n' + std::string(static_cast<std::size_t>(depth * indent), ' ');
  };
  constexpr std::size_t kMostReserved = 128 << 20;
  const std::string frame = toJsonText(document, indent);
  const std::string opening = fmt::format("{}\"{}\":{}[", lineAt(1), key, indent < 0 ? "" : " ");
  const std::size_t place = frame.find(opening + ']') + opening.size();
  const std::string itemLine = lineAt(2);

  std::string out = frame.substr(0, place);
  items([&](const Json& item) {
    const std::string text = toJsonText(item, indent);
    // Growing would hold two copies at once. Room that stays unused is never resident.
    out.size() == place ? out.reserve(frame.size() + std::min(3 * count * text.size(), kMostReserved))
                        : void(out += ',');
    for (std::string_view rest = text; !rest.empty();) {
      const auto [line, later] = cut(rest, "\n");
      (out += itemLine) += line;
      rest = later;
    }
  });
  if (out.size() > place) out += lineAt(1);
  out.append(frame, place) += '\n';
  return out;
}

std::string toYamlText(const Json& document) {
  std::string out;
  appendYaml(document, "", out);
  return out;
}

}  // namespace gpumuster
