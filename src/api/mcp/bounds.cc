#include "api/mcp/bounds.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace gpumuster::mcp {
namespace {

constexpr std::size_t kMaxValueBytes = 4096;

Json firstEntries(const Json& value, std::size_t most, const std::string& path, Json& omitted) {
  if (value.is_string() && value.get_ref<const std::string&>().size() > kMaxValueBytes)
    return printable(value.get<std::string>(), kMaxValueBytes);
  if (!value.is_structured()) return value;
  Json kept = value.is_array() ? Json::array() : Json::object();
  if (value.is_object()) {
    for (const auto& [key, member] : value.items())
      kept[key] = firstEntries(member, most, path.empty() ? key : path + '.' + key, omitted);
    return kept;
  }
  for (std::size_t index = 0; index < std::min(value.size(), most); ++index)
    kept.push_back(firstEntries(value[index], most, path, omitted));
  if (value.size() > most) omitted[path] = omitted.value(path, std::size_t{0}) + value.size() - most;
  return kept;
}

}  // namespace

ToolResult bounded(std::string markdown, const Json& structured) {
  if (markdown.size() > kMaxTextBytes) {
    const std::size_t end = markdown.rfind('\n', kMaxTextBytes - 200) + 1;
    const auto lines = std::ranges::count(std::string_view(markdown).substr(end), '\n');
    markdown.resize(end);
    markdown +=
        fmt::format("\n... and {} more lines are left out. Narrow the question, by node or namespace.\n", lines);
  }
  for (std::size_t most = 200;; most = most * 2 / 3) {
    Json omitted = Json::object();
    Json kept = firstEntries(structured, most, "", omitted);
    if (!omitted.empty()) kept["truncated"] = std::move(omitted);
    if (most == 0 || toJsonText(kept).size() <= kMaxStructuredBytes) return {std::move(markdown), std::move(kept)};
  }
}

}  // namespace gpumuster::mcp
