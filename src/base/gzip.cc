#include "base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>

#include "base/files.h"
#include "base/memory_limit.h"

namespace gpumuster {

constexpr int kGzipFraming = 16;

GzipReader::GzipReader() : stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipFraming) != Z_OK) throw std::bad_alloc();
}

GzipReader::~GzipReader() { inflateEnd(stream_.get()); }

Result<> GzipReader::feed(std::string_view packed, FunctionRef<Result<>(std::string_view)> receive) {
  std::array<char, 32768> buffer;
  stream_->next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream_->avail_in = static_cast<uInt>(packed.size());
  for (bool more = !packed.empty(); more; more = stream_->avail_in > 0 || (stream_->avail_out == 0 && !ended_)) {
    if (ended_) inflateReset(stream_.get());  // Streams may be concatenated.
    stream_->next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_->avail_out = buffer.size();
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return invalid("the gzip data is damaged");
    ended_ = status == Z_STREAM_END;
    TRY(receive({buffer.data(), buffer.size() - stream_->avail_out}));
  }
  return {};
}

Result<> GzipReader::finish() const {
  if (!ended_) return invalid("the gzip data is truncated");
  return {};
}

Result<std::string> gunzip(std::string_view packed, std::size_t maxBytes) {
  // Past this the text is only measured, and unpacked again if it fits: a small file must not cost gigabytes to refuse.
  constexpr std::size_t kMaxUnmeasuredBytes = 32 << 20;
  std::string text;
  std::size_t size = 0;
  GzipReader reader;
  TRY(reader.feed(packed, [&](std::string_view piece) {
    if ((size += piece.size()) <= kMaxUnmeasuredBytes) text += piece;
    return checkSize(maxBytes, size);
  }));
  TRY(reader.finish());
  if (size == text.size()) return text;
  TRY(checkMemory(packed.size() + size));
  text.clear();
  text.reserve(size);
  TRY(GzipReader().feed(packed, [&](std::string_view piece) { return appendWithin(size, text, piece); }));
  return text;
}

std::string gzip(std::string_view text) {
  // Higher settings save a few percent, for several times the time and memory.
  constexpr int kLevel = 4;
  constexpr int kMemoryLevel = 6;
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, MAX_WBITS + kGzipFraming, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  std::string packed;
  std::array<char, 16384> buffer;
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = deflate(&stream, Z_FINISH);
    packed.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  deflateEnd(&stream);
  return packed;
}

}  // namespace gpumuster
