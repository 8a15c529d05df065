#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "templates/functions.h"

namespace gpumuster::templates {
namespace {

// `capitalize` is told whether the letter begins a word.
std::string withCapitals(std::string text, bool (*capitalize)(bool)) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool first = i == 0 || (!isAlphanumeric(text[i - 1]) && text[i - 1] != '_');
    if (text[i] >= 'a' && text[i] <= 'z' && capitalize(first)) text[i] = static_cast<char>(text[i] - 'a' + 'A');
  }
  return text;
}

Value substring(Arguments a) {
  const std::string& text = a[2].text();
  const std::int64_t from = std::max<std::int64_t>(a[0].number(), 0);
  const std::int64_t to = a[1].number() < 0 ? std::ssize(text) : std::min(a[1].number(), std::ssize(text));
  if (from > to) throw Failure{fmt::format("{} is beyond the end of '{}'", from, printable(text, 40))};
  return std::string(text.begin() + from, text.begin() + to);
}

Value truncated(Arguments a) {
  const std::string& text = a[1].text();
  const std::int64_t kept = std::clamp(a[0].number(), -std::ssize(text), std::ssize(text));
  return kept < 0 ? std::string(text.end() + kept, text.end()) : std::string(text.begin(), text.begin() + kept);
}

Value::List splitAt(const std::string& separator, std::string_view text) {
  Value::List parts;
  if (separator.empty()) {
    for (const char c : text) parts.emplace_back(std::string(1, c));
    return parts;
  }
  for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(at + separator.size())) {
    parts.emplace_back(std::string(text.substr(0, at)));
  }
  parts.emplace_back(std::string(text));
  return parts;
}

Value splitIntoMap(Arguments a) {
  Value::Map parts;
  for (const Value& part : splitAt(a[0].text(), a[1].text())) parts.emplace(fmt::format("_{}", parts.size()), part);
  return parts;
}

std::string joined(std::string_view separator, Arguments parts, const char* quote = "") {
  std::string text;
  for (const Value& part : parts) {
    if (&part != parts.data()) appendBounded(text, separator);
    appendBounded(text, quote + part.printed() + quote);
  }
  return text;
}

// Empty text is found at both ends too.
Value replaced(Arguments a) {
  Value::List parts = splitAt(a[0].text(), a[2].text());
  if (a[0].text().empty()) parts.emplace(parts.begin(), std::string());
  if (a[0].text().empty()) parts.emplace_back(std::string());
  return joined(a[1].text(), parts);
}

Value withoutSpaces(Arguments a) {
  std::string text = a[0].text();
  std::erase_if(text, [](char c) { return contains(" \t\r\n", {&c, 1}); });
  return text;
}

// A search costs up to the product of the two sizes, and replacing all makes one for each match.
class Regex {
 public:
  Regex(const std::string& pattern, const std::string& subject) : compiled_(pattern, options()), subject_(subject) {
    if (!compiled_.ok()) throw Failure{"bad regular expression: " + compiled_.error()};
    if (subject.size() > kMaxSubjectBytes) throw Failure{"a regular expression takes text of at most 1 KiB"};
  }

  bool search(std::size_t from = 0) {
    const int groups = std::min(compiled_.NumberOfCapturingGroups() + 1, static_cast<int>(groups_.size()));
    return from <= subject_.size() &&
           compiled_.Match(subject_, from, subject_.size(), RE2::UNANCHORED, groups_.data(), groups);
  }

  std::string find() { return search() ? std::string(groups_[0]) : ""; }

  std::string replaceAll(std::string_view replacement) {
    std::string text;
    std::size_t copied = 0;
    for (std::size_t from = 0; search(from);) {
      const auto start = static_cast<std::size_t>(groups_[0].data() - subject_.data());
      const std::size_t end = start + groups_[0].size();
      appendBounded(text, subject_.substr(copied, start - copied));
      // An empty match that touches the one before it does not count.
      if (end > copied || start == 0) expand(replacement, text);
      copied = end;
      from = std::max(end, from + 1);
    }
    return text + subject_.substr(copied);
  }

 private:
  static constexpr std::size_t kMaxSubjectBytes = 1024;

  static RE2::Options options() {
    RE2::Options limited(RE2::Quiet);
    limited.set_max_mem(64 << 10);
    return limited;
  }

  // $1, ${1}, ${name} and $$.
  void expand(std::string_view rest, std::string& text) const {
    while (contains(rest, "$")) {
      appendBounded(text, cut(rest, "$").first);
      rest = cut(rest, "$").second;
      const auto isWord = [](char c) { return isAlphanumeric(c) || c == '_'; };
      const bool braced = rest.starts_with('{') && contains(rest, "}");
      const std::string name(braced ? cut(rest.substr(1), "}").first
                                    : std::string_view(rest.begin(), std::ranges::find_if_not(rest, isWord)));
      if (name.empty()) text += '$';
      rest.remove_prefix(name.size() + (braced ? 2 : name.empty() && rest.starts_with('$') ? 1 : 0));
      const auto named = compiled_.NamedCapturingGroups().find(name);
      const auto group =
          named != compiled_.NamedCapturingGroups().end() ? named->second : parseInteger(name).value_or(-1);
      if (group >= 0 && group < std::ssize(groups_))
        appendBounded(text, std::string(groups_.at(static_cast<std::size_t>(group))));
    }
    appendBounded(text, rest);
  }

  RE2 compiled_;
  const std::string& subject_;
  std::array<re2::StringPiece, 10> groups_;
};

Value withoutPrefix(Arguments a) {
  return a[1].text().substr(a[1].text().starts_with(a[0].text()) ? a[0].text().size() : 0);
}

Value withoutSuffix(Arguments a) {
  return a[1].text().substr(0, a[1].text().size() - (a[1].text().ends_with(a[0].text()) ? a[0].text().size() : 0));
}

constexpr auto kTextFunctions = std::to_array<Function>({
    {"cat", 0, kAny, [](Arguments a) -> Value { return joined(" ", a); }},
    {"contains", 2, 2, [](Arguments a) -> Value { return contains(a[1].text(), a[0].text()); }},
    {"hasPrefix", 2, 2, [](Arguments a) -> Value { return a[1].text().starts_with(a[0].text()); }},
    {"hasSuffix", 2, 2, [](Arguments a) -> Value { return a[1].text().ends_with(a[0].text()); }},
    {"join", 2, 2,
     [](Arguments a) -> Value { return joined(a[0].text(), a[1].isList() ? a[1].list() : a.subspan(1)); }},
    {"lower", 1, 1, [](Arguments a) -> Value { return lowerCase(a[0].text()); }},
    {"nospace", 1, 1, withoutSpaces},
    {"quote", 0, kAny, [](Arguments a) -> Value { return joined(" ", a, "\""); }},
    {"regexFind", 2, 2, [](Arguments a) -> Value { return Regex(a[0].text(), a[1].text()).find(); }},
    {"regexMatch", 2, 2, [](Arguments a) -> Value { return Regex(a[0].text(), a[1].text()).search(); }},
    {"regexReplaceAll", 3, 3,
     [](Arguments a) -> Value { return Regex(a[0].text(), a[1].text()).replaceAll(a[2].text()); }},
    {"replace", 3, 3, replaced},
    {"split", 2, 2, splitIntoMap},
    {"splitList", 2, 2, [](Arguments a) -> Value { return splitAt(a[0].text(), a[1].text()); }},
    {"substr", 3, 3, substring},
    {"title", 1, 1, [](Arguments a) -> Value { return withCapitals(a[0].text(), [](bool first) { return first; }); }},
    {"toString", 1, 1, [](Arguments a) -> Value { return a[0].printed(); }},
    {"trim", 1, 1, [](Arguments a) -> Value { return std::string(trim(a[0].text())); }},
    {"trimAll", 2, 2, [](Arguments a) -> Value { return std::string(trim(a[1].text(), a[0].text())); }},
    {"trimPrefix", 2, 2, withoutPrefix},
    {"trimSuffix", 2, 2, withoutSuffix},
    {"trunc", 2, 2, truncated},
    {"upper", 1, 1, [](Arguments a) -> Value { return withCapitals(a[0].text(), [](bool) { return true; }); }},
});

}  // namespace

std::span<const Function> textFunctions() { return kTextFunctions; }

}  // namespace gpumuster::templates
