#include "net/response_reader.h"

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "base/gzip.h"

namespace gpumuster::net {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

constexpr std::size_t kMaxHeaderBytes = 64 << 10;
constexpr std::size_t kMaxBufferedBodyBytes = 16 << 20;

// Beast finds the framing; this hands the body on without storing it.
class ResponseParser final : public http::basic_parser<false> {
 public:
  explicit ResponseParser(const BodyReceiver& receiver) : receiver_(receiver) {
    eager(true);
    header_limit(kMaxHeaderBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  Result<> feed(std::string_view bytes) {
    unparsed_ += bytes;
    while (!unparsed_.empty() && !is_done()) {
      beast::error_code error;
      unparsed_.erase(0, put(boost::asio::buffer(unparsed_), error));
      if (failure_) return *failure_;
      if (error == http::error::need_more && unparsed_.size() <= kMaxHeaderBytes) break;
      if (error) return unavailable("the answer is not HTTP ({})", error.message());
    }
    return {};
  }

  Result<> endOfStream() {
    beast::error_code error;
    if (got_some()) put_eof(error);
    if (error || !is_done()) return unavailable("the connection was closed");
    return {};
  }

  [[nodiscard]] bool leavesConnectionReusable() const { return keep_alive() && unparsed_.empty(); }

  Result<HttpResponse> take() {
    if (gzip_) TRY(gzip_->finish());
    return std::move(response_);
  }

 private:
  Result<> deliver(std::string_view bytes) {
    if (receiver_ && response_.succeeded()) return receiver_(bytes);
    if (response_.body.size() + bytes.size() > kMaxBufferedBodyBytes) return unavailable("the answer exceeds 16 MiB");
    response_.body += bytes;
    return {};
  }

  std::size_t on_body_impl(beast::string_view body, beast::error_code& error) override {
    const std::string_view bytes(body.data(), body.size());
    const auto result =
        gzip_ ? gzip_->feed(bytes, [&](std::string_view piece) { return deliver(piece); }) : deliver(bytes);
    if (!result) {
      failure_ = result.error();
      error = http::error::bad_value;
    }
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, beast::string_view body, beast::error_code& error) override {
    return on_body_impl(body, error);
  }

  void on_response_impl(int status, beast::string_view, int, beast::error_code&) override { response_.status = status; }

  void on_field_impl(http::field name, beast::string_view, beast::string_view value, beast::error_code&) override {
    if (name == http::field::retry_after) response_.retryAfter = std::string(value);
    if (name == http::field::date) {
      response_.date = std::string(value);
      response_.datedAt = systemClock().now();
    }
    if (name == http::field::location) response_.location = std::string(value);
    if (name == http::field::content_encoding && beast::iequals(value, "gzip")) gzip_.emplace();
  }

  void on_request_impl(http::verb, beast::string_view, beast::string_view, int, beast::error_code&) override {}
  void on_header_impl(beast::error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, beast::error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, beast::string_view, beast::error_code&) override {}
  void on_finish_impl(beast::error_code&) override {}

  const BodyReceiver& receiver_;
  std::string unparsed_;
  HttpResponse response_;
  std::optional<GzipReader> gzip_;
  std::optional<Error> failure_;
};

}  // namespace

Result<ReadResponse> readResponse(FunctionRef<Result<std::size_t>(std::span<char>)> readSome,
                                  const BodyReceiver& receiver) {
  ResponseParser parser(receiver);
  std::array<char, 16384> buffer;
  while (!parser.is_done()) {
    const std::size_t count = TRY(readSome(buffer));
    TRY(count > 0 ? parser.feed({buffer.data(), count}) : parser.endOfStream());
  }
  return ReadResponse{TRY(parser.take()), parser.leavesConnectionReusable()};
}

}  // namespace gpumuster::net
