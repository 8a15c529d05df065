#pragma once

#include <cstddef>
#include <string>

#include "base/error.h"

namespace gpumuster {

/// The limit for configuration, credentials and kernel files.
constexpr std::size_t kSmallFileBytes = 16 << 20;

/// Fails, naming the limit, if `size` is past it.
Result<> checkSize(std::size_t maxBytes, std::size_t size);
/// Appends, unless the text would then be larger than `maxBytes`.
Result<> appendWithin(std::size_t maxBytes, std::string& text, std::string_view more);

/// All that is left to read from a descriptor. Fails if that is one of the outputs (base/outputs.h).
Result<std::string> readAll(int fd, std::size_t maxBytes);

/// The file's bytes. Errors name the file.
Result<std::string> readFile(const std::string& path, std::size_t maxBytes = kSmallFileBytes);

/// Text as people save it, as plain UTF-8: unpacks gzip, converts UTF-16 and drops a byte order mark.
Result<std::string> decodeSavedText(std::string bytes, std::size_t maxBytes = kSmallFileBytes);

/// readFile, then decodeSavedText. "-" is standard input.
Result<std::string> readSavedText(const std::string& path, std::size_t maxBytes = kSmallFileBytes);

}  // namespace gpumuster
