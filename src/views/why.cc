#include "views/why.h"

#include "base/text.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

using labels::Explanation;

Json entryJson(const Explanation& entry) {
  return {{"kind", labels::fieldName(entry.field)},
          {"key", entry.key},
          {"value", orNull(entry.value)},
          {"computed", orNull(entry.computed)},
          {"state", entry.state},
          {"origin", orNull(entry.origin)},
          {"reasons", entry.reasons}};
}

}  // namespace

std::string renderWhyNode(const std::string& node, const std::vector<Explanation>& entries,
                          const std::vector<labels::Problem>& problems, Format format) {
  if (isDocument(format)) {
    const auto problemJson = [](const labels::Problem& one) {
      return Json{{"reason", labels::kProblemReasons.at(static_cast<std::size_t>(one.kind))}, {"message", one.message}};
    };
    return renderDocument(
        {{"node", node}, {"entries", jsonArray(entries, entryJson)}, {"problems", jsonArray(problems, problemJson)}},
        format);
  }
  Table table{{"KEY", "VALUE", "STATE", "WHY"}, {}};
  for (const Explanation& entry : entries) {
    const std::string value = entry.state == "pending" ? entry.computed.value_or("") : entry.value.value_or("");
    table.rows.push_back({labels::Change{.key = entry.key, .field = entry.field}.subject(), value, entry.state,
                          entry.reasons.empty() ? "" : entry.reasons.front()});
  }
  std::string out = renderTable(table, format);
  if (problems.empty() || format == Format::Csv) return out;
  out += heading("Problems", format);
  for (const auto& problem : problems) out += listItem(problem.message, format);
  return out;
}

std::string renderWhyLabel(const std::string& node, const Explanation& entry, Format format) {
  if (format != Format::Table) return renderWhyNode(node, {entry}, {}, format);
  std::string headline = entry.value ? fmt::format("{} has {}={}", node, entry.key, *entry.value)
                                     : fmt::format("{} does not have {}", node, entry.key);
  if (entry.state == "pending")
    headline += fmt::format(", and a controller would set it to '{}'", entry.computed.value_or(""));
  if (entry.state == "untrue") headline += ", and a controller would remove it";
  if (entry.state == "kept") headline += ", which is left as it is";
  std::string out = printable(headline) + '\n';
  for (const auto& reason : entry.reasons) out += "  " + printable(reason) + '\n';
  return out;
}

std::string renderLabelLines(const labels::Wanted& wanted) {
  Names lines;
  for (const auto& [key, item] : wanted[labels::Field::Label]) lines.insert(fmt::format("{}={}", key, item.value));
  std::string text;
  for (const auto& line : lines) text += line + '\n';
  return text;
}

}  // namespace gpumuster::views
