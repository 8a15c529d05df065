#include <arpa/inet.h>

#include "api/http/authorizer.h"
#include "net/socket_owner.h"
#include "support.h"

namespace gpumuster {
namespace {

std::string socketRow(const std::string& host, int state, int user, int inode) {
  return fmt::format("  12: {0}:C350 {0}:1F90 {1:02X} 00000000:00000000 00:00000000 00000000 {2:5}        0 {3} 1\n",
                     host, state, user, inode);
}

TEST(SocketOwner, IsReadFromProcOnlyForAConnectionThatAProcessHolds) {
  const std::string four = fmt::format("{:08X}", htonl(INADDR_LOOPBACK));
  const std::string mapped = fmt::format("{:016X}{:08X}{}", 0, htonl(0xffff), four);
  const std::string six = fmt::format("{:024X}{:08X}", 0, htonl(1));
  const auto owner = [](const std::string& table, const char* host) {
    return net::socketOwnerIn("  sl  local_address rem_address   st\n" + table, {host, 50000}, {host, 8080});
  };
  for (const char* host : {"127.0.0.1", "::ffff:127.0.0.1"}) {
    EXPECT_EQ(owner(socketRow(six, 1, 0, 7) + socketRow(four, 1, 1000, 8), host), 1000);
    EXPECT_EQ(owner(socketRow(mapped, 1, 1000, 8), host), 1000);
  }
  EXPECT_EQ(owner(socketRow(four, 1, 0, 7) + socketRow(six, 1, 1000, 8), "::1"), 1000);
  EXPECT_EQ(owner(socketRow(four, 5, 1000, 8), "127.0.0.1"), 1000) << "it has only finished sending";
  EXPECT_EQ(owner(socketRow(four, 5, 0, 0), "127.0.0.1"), std::nullopt) << "closed";
  EXPECT_EQ(owner(socketRow(four, 6, 0, 0), "127.0.0.1"), std::nullopt) << "TIME_WAIT";
  EXPECT_EQ(owner(socketRow(four, 10, 0, 7), "127.0.0.1"), std::nullopt) << "listening";
  EXPECT_EQ(owner(socketRow(four, 1, 0, 7).substr(0, 50), "127.0.0.1"), std::nullopt);
  EXPECT_EQ(net::socketOwnerIn(socketRow(four, 1, 0, 7), {"127.0.0.1", 50000}, {"127.0.0.1", 8081}), std::nullopt);
}

TEST(ScrapeGate, AScrapeThatFindsTheReviewsBusyGetsTheRest) {
  struct Unused final : kube::Api {
    Result<std::string> call(const kube::Call&, const std::stop_token&) override { return invalid("unused"); }
    Result<std::string> defaultNamespace() override { return invalid("unused"); }
  } api;
  std::optional<api::ScrapeAccess> given;
  const net::Reply reply =
      api::Authorizer(&api, false).admitScrape({.headers = {{"authorization", "Bearer a"}}}, [&](auto access) {
        given = access;
        return net::Reply();
      });
  EXPECT_EQ(given, std::nullopt);
  EXPECT_EQ(reply.whenBusy().status, 200);
  EXPECT_EQ(given, api::ScrapeAccess::ReviewFailed);
}

}  // namespace
}  // namespace gpumuster
