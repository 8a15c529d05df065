#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace gpumuster::node {

/// One look at a part of the machine.
template <class Section>
struct Reading {
  std::optional<Section> value;
  /// Why there is no value, or why it is incomplete. The same cause must give the same text, or every pass would
  /// rewrite the report.
  std::string problem;
};

/// The directory that holds a machine's sys/, proc/, etc/ and dev/. Paths are relative to it.
/// A file that is missing, empty or unreadable is ordinary, and reads as nothing.
class HostRoot {
 public:
  explicit HostRoot(std::string directory);

  [[nodiscard]] bool isThisSystem() const { return directory_.empty(); }
  [[nodiscard]] std::string path(std::string_view relative) const;
  /// As path(), but following absolute links inside the root, as the host itself would. Null if nothing is there.
  [[nodiscard]] std::optional<std::string> resolve(std::string_view relative) const;

  [[nodiscard]] bool exists(std::string_view relative) const;
  /// Known not to exist, which is more than not being reachable.
  [[nodiscard]] bool lacks(std::string_view relative) const;
  /// Null for a file that cannot be read, as opposed to an empty one.
  [[nodiscard]] std::optional<std::string> read(std::string_view relative) const;
  [[nodiscard]] std::string content(std::string_view relative) const { return read(relative).value_or(""); }
  /// The content, by way of resolve(): for files outside sysfs, whose links may be absolute.
  [[nodiscard]] std::string linkedContent(std::string_view relative) const;
  /// What one read of at most `bytes` gives, for files whose every byte costs the kernel work.
  [[nodiscard]] std::string head(std::string_view relative, std::size_t bytes) const;
  /// The content, trimmed and made fit for a report.
  [[nodiscard]] std::string text(std::string_view relative) const;
  /// Null also for the kernel's -1.
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view relative) const;
  /// The last part of a link's target.
  [[nodiscard]] std::string linkName(std::string_view relative) const;
  /// The names in a directory, sorted.
  Result<std::vector<std::string>> list(std::string_view relative) const;
  /// The numbers N of the entries called `prefix`N, sorted.
  [[nodiscard]] std::vector<std::int64_t> numbered(std::string_view relative, std::string_view prefix) const;

 private:
  std::string directory_;
};

/// Text from the kernel or a driver, trimmed, made printable and cut to what a report may hold.
std::string reportText(std::string_view text);
/// Null unless it is a number that a report may hold.
std::optional<std::int64_t> reportNumber(std::string_view text);

}  // namespace gpumuster::node
