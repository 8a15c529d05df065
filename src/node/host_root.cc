#include "node/host_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/text.h"
#include "model/report.h"

namespace gpumuster::node {

namespace fs = std::filesystem;

namespace {

// A pipe or a device could block for ever, or never end.
Descriptor openRegularFile(const std::string& file) {
  Descriptor opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  return opened && fstat(opened.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::move(opened) : Descriptor();
}

std::optional<std::string> readRegularFile(const std::string& file) {
  const Descriptor opened = openRegularFile(file);
  if (!opened) return std::nullopt;
  auto bytes = readAll(opened.get(), kSmallFileBytes);
  return bytes ? std::optional(std::move(*bytes)) : std::nullopt;
}

}  // namespace

HostRoot::HostRoot(std::string directory) : directory_(std::move(directory)) {
  while (directory_.ends_with('/')) directory_.pop_back();
}

std::string HostRoot::path(std::string_view relative) const { return fmt::format("{}/{}", directory_, relative); }

std::optional<std::string> HostRoot::resolve(std::string_view relative) const {
  constexpr int kMaxLinks = 40;
  fs::path resolved;
  fs::path pending(relative);
  for (int links = 0; !pending.empty();) {
    const fs::path part = *pending.begin();
    fs::path rest;
    for (auto later = std::next(pending.begin()); later != pending.end(); ++later) rest /= *later;
    pending = rest;

    const fs::path candidate = part == "/"    ? fs::path()
                               : part == ".." ? resolved.parent_path()
                               : part == "."  ? resolved
                                              : resolved / part;
    std::error_code notALink;
    const fs::path target = candidate.empty() ? fs::path() : fs::read_symlink(path(candidate.native()), notALink);
    if (target.empty()) {
      resolved = candidate;
    } else if (++links > kMaxLinks) {
      return std::nullopt;
    } else {
      pending = pending.empty() ? target : target / pending;
    }
  }
  return exists(resolved.native()) ? std::optional(path(resolved.native())) : std::nullopt;
}

bool HostRoot::exists(std::string_view relative) const {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path(relative), ignored));
}

bool HostRoot::lacks(std::string_view relative) const {
  struct stat status{};
  return lstat(path(relative).c_str(), &status) != 0 && errno == ENOENT;
}

std::optional<std::string> HostRoot::read(std::string_view relative) const { return readRegularFile(path(relative)); }

std::string HostRoot::linkedContent(std::string_view relative) const {
  const auto file = resolve(relative);
  return file ? readRegularFile(*file).value_or("") : "";
}

std::string HostRoot::head(std::string_view relative, std::size_t bytes) const {
  const Descriptor opened = openRegularFile(path(relative));
  std::string text(bytes, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(opened.get(), text.data(), bytes), 0)));
  return text;
}

std::string HostRoot::text(std::string_view relative) const { return reportText(content(relative)); }

std::optional<std::int64_t> HostRoot::number(std::string_view relative) const {
  return reportNumber(content(relative));
}

std::string HostRoot::linkName(std::string_view relative) const {
  std::error_code ignored;
  return reportText(fs::read_symlink(path(relative), ignored).filename().native());
}

Result<std::vector<std::string>> HostRoot::list(std::string_view relative) const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path(relative), error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return unavailable("cannot read {}: {}", path(relative), error.message());
  std::ranges::sort(names);
  return names;
}

std::vector<std::int64_t> HostRoot::numbered(std::string_view relative, std::string_view prefix) const {
  std::vector<std::int64_t> numbers;
  for (const auto& name : list(relative).value_or(std::vector<std::string>())) {
    if (!name.starts_with(prefix)) continue;
    if (const auto number = reportNumber(std::string_view(name).substr(prefix.size()))) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string reportText(std::string_view text) { return printable(trim(text), kMaxReportText); }

std::optional<std::int64_t> reportNumber(std::string_view text) {
  const auto number = parseInteger(trim(text));
  return number && *number >= 0 && *number <= kMaxReportNumber ? number : std::nullopt;
}

}  // namespace gpumuster::node
