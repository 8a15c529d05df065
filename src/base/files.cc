#include "base/files.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include <array>
#include <new>

#include "base/descriptor.h"
#include "base/gzip.h"
#include "base/memory_limit.h"
#include "base/outputs.h"
#include "base/text.h"

namespace gpumuster {
namespace {

Result<std::string> fromUtf16(std::string& bytes) {
  TRY(checkMemory(bytes.size() / 2 * 5));
  std::string text(bytes.size() / 2 * 3, '\0');
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return invalid("cannot convert UTF-16; save it as UTF-8");
  char* in = bytes.data();
  char* out = text.data();
  std::size_t inLeft = bytes.size();
  std::size_t outLeft = text.size();
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  if (inLeft != 0) return invalid("the UTF-16 text is damaged or truncated at byte {}", bytes.size() - inLeft);
  text.resize(text.size() - outLeft);
  return text;
}

}  // namespace

Result<> checkSize(std::size_t maxBytes, std::size_t size) {
  if (size > maxBytes) return invalid("larger than the limit of {}B", formatBytes(static_cast<std::int64_t>(maxBytes)));
  return {};
}

Result<> appendWithin(std::size_t maxBytes, std::string& text, std::string_view more) {
  TRY(checkSize(maxBytes, text.size() + more.size()));
  // Growing holds two copies for a moment.
  if (text.size() + more.size() > text.capacity()) TRY(checkMemory(2 * text.size() + more.size()));
  text += more;
  return {};
}

Result<std::string> readAll(int fd, std::size_t maxBytes) try {
  std::string bytes;
  struct stat status{};
  if (fstat(fd, &status) == 0) TRY(checkInput(status));
  if (status.st_size > 65536) {
    const auto left =
        static_cast<std::size_t>(status.st_size - std::clamp<off_t>(lseek(fd, 0, SEEK_CUR), 0, status.st_size));
    TRY(checkSize(maxBytes, left));
    TRY(checkMemory(left));
    bytes.reserve(left);
  }
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t count = ::read(fd, buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return invalid("{}", errnoText(errno));
    TRY(appendWithin(maxBytes, bytes, {buffer.data(), static_cast<std::size_t>(count)}));
  }
} catch (const std::bad_alloc&) {
  return tooLargeForMemory();
}

Result<std::string> readFile(const std::string& path, std::size_t maxBytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return invalid("cannot read {}: {}", path, errnoText(errno));
  auto bytes = readAll(file.get(), maxBytes);
  if (!bytes) return bytes.error().in("cannot read " + path);
  return bytes;
}

Result<std::string> decodeSavedText(std::string bytes, std::size_t maxBytes) try {
  if (bytes.starts_with("\x1f\x8b")) bytes = TRY(gunzip(bytes, maxBytes));
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) bytes = TRY(fromUtf16(bytes));
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
} catch (const std::bad_alloc&) {
  return tooLargeForMemory();
}

Result<std::string> readSavedText(const std::string& path, std::size_t maxBytes) {
  const bool piped = path == "-";
  std::string bytes = TRY(piped ? readAll(STDIN_FILENO, maxBytes).in("standard input") : readFile(path, maxBytes));
  return decodeSavedText(std::move(bytes), maxBytes).in(piped ? "standard input" : path);
}

}  // namespace gpumuster
