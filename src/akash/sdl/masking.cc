#include "akash/sdl/masking.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpumuster::sdl {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// Lines are counted as libyaml counts them.
std::vector<std::string_view> splitLines(std::string_view text) {
  constexpr auto kBreaks = std::to_array<std::string_view>({"\r\n", "\n", "\r", "\u0085", "\u2028", "\u2029"});
  std::vector<std::string_view> lines;
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto* found = std::ranges::find_if(kBreaks, [&](auto one) { return text.substr(at).starts_with(one); });
    if (found == kBreaks.end()) {
      ++at;
      continue;
    }
    lines.push_back(text.substr(begin, at - begin));
    begin = at += found->size();
  }
  lines.push_back(text.substr(begin));
  return lines;
}

// Just past the first NAME= or NAME: whose name sounds secret, or past the user in a URL. The line is in lower case.
std::size_t secretInLine(std::string_view line) {
  constexpr std::array kHints{"pass", "pwd", "secret", "token", "_key", "apikey", "mnemonic"};
  constexpr std::string_view kWordLetters = "abcdefghijklmnopqrstuvwxyz0123456789_-";
  for (std::size_t at = line.find_first_of(kWordLetters); at != kNowhere;) {
    const std::size_t end = std::min(line.find_first_not_of(kWordLetters, at), line.size());
    const std::string_view word = line.substr(at, end - at);
    const std::size_t sign = std::min(line.find_first_not_of("\"' \t", end), line.size());
    const std::string_view rest = line.substr(sign);
    const bool hinted = std::ranges::any_of(kHints, [&](const char* hint) { return contains(word, hint); });
    if (hinted && (rest.starts_with('=') || rest.starts_with(": "))) return sign + 1;
    // A variable whose sign was mistyped, and Kubernetes' form of one.
    const bool beginsItem = trim(line.substr(0, at), " \t\"'") == "-";
    if (hinted && beginsItem && rest != ":") return end;
    if (word == "value" && sign == end && rest.starts_with(':')) return sign + 1;
    if (word.ends_with("password")) return rest.starts_with(':') ? sign + 1 : end;
    if (word == "credentials" && rest.starts_with(':') && !trim(rest.substr(1, 40)).starts_with("null"))
      return sign + 1;
    if (rest.starts_with("://") && contains(rest.substr(0, 300), "@")) return sign + 3;
    at = line.find_first_of(kWordLetters, end);
  }
  return kNowhere;
}

// Follows the indentation, to know what is inside `credentials` and what continues a password.
class BlockTracker {
 public:
  std::size_t secretIn(std::string_view line) {
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent == kNowhere) return kNowhere;
    if (indent > password_) return indent;
    password_ = kNowhere;
    if (indent <= credentials_ && line[indent] != '#' && line[0] != '\t') credentials_ = kNowhere;

    const std::size_t colon = line.find(':');
    const std::string_view key = colon == kNowhere ? "" : trim(line.substr(0, colon), " \t\"'-");
    if (key == "credentials") {
      credentials_ = indent;
    } else if (key == "password" ||
               (credentials_ != kNowhere && !isAmong(std::array{"host", "username", "email"}, key))) {
      password_ = indent;
      return colon == kNowhere ? indent : colon + 1;
    }
    return kNowhere;
  }

 private:
  /// The indentation of the line that opened each.
  std::size_t credentials_ = kNowhere;
  std::size_t password_ = kNowhere;
};

void collectSecrets(const yaml::Node& node, std::vector<yaml::Position>& secrets) {
  if (node.kind == yaml::Node::Kind::Scalar && lowerCase(node.key) == "password") secrets.push_back(node.textAt);
  for (const auto& child : node.children) collectSecrets(child, secrets);
}

}  // namespace

std::size_t byteOffset(std::string_view text, std::size_t characters) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool continues = (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80;
    if (!continues && characters-- == 0) return at;
  }
  return text.size();
}

std::vector<std::string> maskedLines(std::string_view text, const std::vector<yaml::Position>& secrets) {
  const auto lines = splitLines(text);
  std::vector<std::size_t> firstColumns(lines.size(), kNowhere);
  for (const auto& secret : secrets) {
    const auto index = static_cast<std::size_t>(secret.line - 1);
    if (index < lines.size())
      firstColumns[index] = std::min(firstColumns[index], static_cast<std::size_t>(secret.column - 1));
  }

  std::vector<std::string> masked;
  BlockTracker blocks;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    const std::string lower = lowerCase(line);
    const std::size_t from =
        std::min({blocks.secretIn(lower), secretInLine(lower), byteOffset(line, firstColumns[index])});
    const bool spaced = from < line.size() && line[from] == ' ';
    masked.push_back(trim(line.substr(from)).empty()
                         ? std::string(line)
                         : fmt::format("{}{}{}", line.substr(0, from), spaced ? " " : "", kMask));
  }
  return masked;
}

std::vector<yaml::Position> findSecrets(const yaml::Node& document) {
  std::vector<yaml::Position> secrets;
  collectSecrets(document, secrets);
  return secrets;
}

}  // namespace gpumuster::sdl
