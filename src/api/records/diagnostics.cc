#include "api/records/diagnostics.h"

#include <algorithm>

#include "api/output/text.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

const char* severityOf(const sdl::Diagnostic& diagnostic) { return diagnostic.isError ? "error" : "warning"; }

Json diagnosticsJson(const sdl::Diagnostics& diagnostics, bool errors) {
  return jsonArray(diagnosticsOf(diagnostics, errors),
                   [record = diagnosticRecord()](const auto& one) { return record.json(one); });
}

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

Record<sdl::Diagnostic> diagnosticRecord() {
  using sdl::Diagnostic;
  return Record<Diagnostic>("Diagnostic", "An error or a warning about a line of a workload.")
      .field("code", &Diagnostic::code)
      .field("line", [](const Diagnostic& it) { return it.at.line; })
      .field("column", [](const Diagnostic& it) { return it.at.column; })
      .field("message", &Diagnostic::message)
      .field("text", &Diagnostic::excerpt, "The line itself.")
      .field("suggestion", &Diagnostic::suggestion);
}

std::vector<sdl::Diagnostic> diagnosticsOf(const sdl::Diagnostics& diagnostics, bool errors) {
  std::vector<sdl::Diagnostic> chosen;
  for (const auto& one : diagnostics.all()) {
    if (one.isError == errors) chosen.push_back(one);
  }
  return chosen;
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

}  // namespace gpumuster::api
