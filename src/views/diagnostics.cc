#include "views/diagnostics.h"

#include <algorithm>

#include "base/text.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

const char* severityOf(const sdl::Diagnostic& diagnostic) { return diagnostic.isError ? "error" : "warning"; }

}  // namespace

std::string diagnosticsText(const sdl::Diagnostics& diagnostics, const std::string& file) {
  std::string text;
  for (const auto& one : diagnostics.all()) {
    text +=
        fmt::format("{}:{}:{}: {}: {}\n", printable(file), one.at.line, one.at.column, severityOf(one), one.message);
    if (!one.excerpt.empty())
      text += fmt::format("{:>5} | {}\n      | {:>{}}\n", one.at.line, one.excerpt, '^', one.caret + 1);
    text += fmt::format("      -> {}\n", one.suggestion);
  }
  if (diagnostics.omitted() > 0) text += fmt::format("{} more are not shown\n", diagnostics.omitted());
  return text;
}

Json diagnosticsJson(const sdl::Diagnostics& diagnostics, bool errors) {
  Json list = Json::array();
  for (const auto& one : diagnostics.all()) {
    if (one.isError != errors) continue;
    list.push_back({{"code", one.code},
                    {"line", one.at.line},
                    {"column", one.at.column},
                    {"message", one.message},
                    {"text", one.excerpt},
                    {"suggestion", one.suggestion}});
  }
  return list;
}

std::string renderCheck(const sdl::Diagnostics& diagnostics, const std::string& file, const std::string& version,
                        Format format) {
  if (isDocument(format)) {
    return renderDocument({{"file", file},
                           {"valid", !diagnostics.hasErrors()},
                           {"version", orNull(version)},
                           {"errors", diagnosticsJson(diagnostics, true)},
                           {"warnings", diagnosticsJson(diagnostics, false)},
                           {"omitted", diagnostics.omitted()}},
                          format);
  }
  if (format != Format::Table) {
    Table table{{"SEVERITY", "CODE", "LINE", "COLUMN", "MESSAGE", "TEXT", "SUGGESTION"}};
    for (const auto& one : diagnostics.all()) {
      table.rows.push_back({severityOf(one), one.code, std::to_string(one.at.line), std::to_string(one.at.column),
                            one.message, one.excerpt, one.suggestion});
    }
    return renderTable(table, format);
  }
  const std::int64_t errors = std::ranges::count(diagnostics.all(), true, &sdl::Diagnostic::isError);
  const std::int64_t warnings = std::ssize(diagnostics.all()) - errors;
  return fmt::format("{}{}: {}{}\n", diagnosticsText(diagnostics, file), printable(file),
                     errors > 0 ? counted(errors, "error") : "valid",
                     warnings > 0 ? ", " + counted(warnings, "warning") : "");
}

std::string renderRefusedInput(const std::string& error, const sdl::Diagnostics& diagnostics) {
  return renderDocument({{"error", error},
                         {"errors", diagnosticsJson(diagnostics, true)},
                         {"warnings", diagnosticsJson(diagnostics, false)}},
                        Format::Json);
}

}  // namespace gpumuster::views
