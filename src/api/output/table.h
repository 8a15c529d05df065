#pragma once

#include <string>
#include <vector>

namespace gpumuster::api {

/// Cells may hold anything that a tenant wrote; each form keeps them plain text. An empty cell is one not known.
struct Table {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;

  /// Aligned columns, with "-" for what is not known.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string csv() const;
  [[nodiscard]] std::string markdown() const;
};

/// Text that Markdown shows as it is.
std::string escapeMarkdown(const std::string& text);

}  // namespace gpumuster::api
