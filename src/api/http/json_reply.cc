#include "api/http/json_reply.h"

#include <deque>

#include "base/gzip.h"

namespace gpumuster::api {

net::Reply jsonReply(const Answer& answer, bool isIndented) {
  constexpr std::size_t kMostPlainBytes = 2 << 20;
  net::Reply reply{answer.isRefusal ? 400 : 200, "", "application/json"};
  const auto packed = std::make_shared<std::deque<std::string>>();
  std::size_t digest = 0;
  writeJson(answer.write, isIndented, [&](std::string_view piece) {
    digest = digest * 1'000'003 + std::hash<std::string_view>()(piece);
    // Growing by doubling would hold three times as much for a moment. Pages that are never written cost nothing.
    if (!reply.body.empty()) reply.body.reserve(kMostPlainBytes);
    if (reply.body.size() + piece.size() <= kMostPlainBytes && packed->empty()) return void(reply.body += piece);
    reply.more.bytes += piece.size();
    reply.more.heldBytes += packed->emplace_back(gzip(piece)).capacity();
  });
  reply.more.appendNext = [packed](std::string& out) {
    out += gunzip(packed->front(), SIZE_MAX).value();
    packed->pop_front();
  };
  reply.headers["ETag"] = fmt::format("\"{:016x}\"", digest);
  return reply;
}

}  // namespace gpumuster::api
