#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/symbol.h"

namespace gpumuster::api {

/// What a terminal shows in colour.
enum class Tone : std::uint8_t { Plain, Good, Doubtful, Bad, Heading };

/// The text, which must be printable, in the tone's colour.
std::string painted(const std::string& text, Tone tone);

/// It may hold anything that a tenant wrote; each form keeps it plain text. An empty one is not known.
struct Cell {
  Cell(std::string shown = {}, Tone colour = Tone::Plain) : text(std::move(shown)), tone(colour) {}
  Cell(const char* shown) : text(shown) {}
  Cell(const Symbol& shown) : text(shown) {}
  /// People read `shown`. CSV and sorting take the amount, which is null if it is not known.
  static Cell of(std::optional<double> amount, std::string shown, Tone colour = Tone::Plain);
  static Cell count(std::int64_t amount) { return of(static_cast<double>(amount), std::to_string(amount)); }
  /// "80Gi"; not known for null.
  static Cell bytes(std::optional<std::int64_t> amount);

  std::string text;
  Tone tone = Tone::Plain;
  /// Set for an amount, and NaN if that is not known.
  std::optional<double> number;
};

/// The forms that show a column.
enum Shown : std::uint8_t {
  kInNarrow = 1,
  kInWide = 2,
  kInMarkdown = 4,
  kInCsv = 8,
  /// It is all that `-o name` prints.
  kAsName = 16,
  kForPeople = kInNarrow | kInWide | kInMarkdown,
  kAsDetail = kInWide | kInCsv,
  kAlways = kForPeople | kInCsv,
};

struct Column {
  Column(const char* name, unsigned forms = kAlways, std::string unitInCsv = {})
      : title(name), shownIn(forms), unit(std::move(unitInCsv)) {}

  std::string title;
  unsigned shownIn;
  /// It follows the title in CSV, where amounts are plain numbers.
  std::string unit;
};

/// The command line's choices of how a table looks.
struct Style {
  bool isWide = false;
  bool isOfNames = false;
  bool hasHeaders = true;
  bool hasColour = false;
};

struct Table {
  using Row = std::vector<Cell>;

  std::vector<Column> header;
  std::vector<Row> rows;
  /// Such as a total. They are not sorted, and only CSV has them without its headers.
  std::vector<Row> lastRows;

  /// Aligned columns, with "-" for what is not known.
  [[nodiscard]] std::string text(const Style& style = {}) const;
  [[nodiscard]] std::string csv(const Style& style = {}) const;
  [[nodiscard]] std::string markdown() const;

  /// The rows' places, in the order of a column such as "free" or "cpu-used", or in the reverse after a "-". What is
  /// not known comes last either way. Fails, naming the columns, if there is no such one.
  [[nodiscard]] Result<std::vector<std::size_t>> orderBy(std::string_view column) const;
};

/// Text that Markdown shows as it is.
std::string escapeMarkdown(const std::string& text);

}  // namespace gpumuster::api
