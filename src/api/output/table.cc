#include "api/output/table.h"

#include <algorithm>

#include "base/function_ref.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

using Row = std::vector<std::string>;
using CellFormat = FunctionRef<std::string(const std::string&)>;

std::size_t characters(const std::string& utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; }));
}

std::vector<Row> formatted(const Table& table, CellFormat format) {
  std::vector<Row> lines{table.header};
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());
  for (Row& line : lines) std::ranges::transform(line, line.begin(), format);
  return lines;
}

std::string csvCell(const std::string& cell) {
  std::string safe = printable(cell);
  // A spreadsheet would run it as a formula.
  if (!safe.empty() && contains("=+-@", safe.substr(0, 1))) safe.insert(0, "'");
  if (safe.find_first_of(",\"") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char c : safe) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

std::string escapeMarkdown(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (contains("\\`*_[]<>|&~", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string Table::text() const {
  // A longer cell pushes along only its own row, or one pod's text would be paid for in every row.
  constexpr std::size_t kWidestColumn = 400;
  const auto lines = formatted(*this, [](const std::string& cell) { return cell.empty() ? "-" : printable(cell); });
  std::vector<std::size_t> widths(header.size());
  for (const Row& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (const std::size_t width = characters(line[i]); width <= kWidestColumn)
        widths.at(i) = std::max(widths.at(i), width);
    }
  }
  std::string out;
  for (const Row& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      out += line[i];
      if (i + 1 < line.size()) out.append(widths.at(i) - std::min(characters(line[i]), widths.at(i)) + 2, ' ');
    }
    out += '\n';
  }
  return out;
}

std::string Table::csv() const {
  std::string out;
  for (const Row& line : formatted(*this, [](const std::string& cell) { return csvCell(cell); }))
    out += join(line, ",") + '\n';
  return out;
}

std::string Table::markdown() const {
  auto lines = formatted(*this, [](const std::string& cell) { return escapeMarkdown(cell); });
  lines.insert(lines.begin() + 1, Row(header.size(), "---"));
  std::string out;
  for (const Row& line : lines) out += "| " + join(line, " | ") + " |\n";
  return out;
}

}  // namespace gpumuster::api
