#include "net/socket_owner.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/text.h"

namespace gpumuster::net {
namespace {

/// An IPv6 address, with IPv4 mapped into it.
using AddressWords = std::array<std::uint32_t, 4>;

AddressWords wordsOf(const std::string& host) {
  AddressWords words{};
  inet_pton(AF_INET6, (contains(host, ":") ? host : "::ffff:" + host).c_str(), words.data());
  return words;
}

bool isMappedIpv4(const AddressWords& words) { return words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff); }

// A socket that its process has closed has no inode, and may be shown as root's. And where no connection matches,
// sock_diag gives the socket that listens on that port.
bool isHeldConnection(std::int64_t state, std::int64_t inode) {
  return inode > 0 && (state == TCP_ESTABLISHED || state == TCP_FIN_WAIT1 || state == TCP_FIN_WAIT2);
}

// Null if the kernel names no socket, as it also does where sock_diag is not built in.
std::optional<inet_diag_msg> askSockDiag(const Address& from, const Address& to) {
  const AddressWords source = wordsOf(from.host);
  const AddressWords destination = wordsOf(to.host);
  const bool isIpv4 = isMappedIpv4(source);
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
  request.body.sdiag_family = isIpv4 ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  request.body.id = {.idiag_sport = htons(from.port),
                     .idiag_dport = htons(to.port),
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::copy(source.begin() + (isIpv4 ? 3 : 0), source.end(), request.body.id.idiag_src);
  std::copy(destination.begin() + (isIpv4 ? 3 : 0), destination.end(), request.body.id.idiag_dst);

  // The kernel answers within send().
  const Descriptor link(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  if (!link || ::send(link.get(), &request, sizeof request, 0) < 0) return std::nullopt;
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  sockaddr_nl sender{};
  socklen_t senderSize = sizeof sender;
  const ssize_t size = recvfrom(link.get(), &reply, sizeof reply, 0, reinterpret_cast<sockaddr*>(&sender), &senderSize);
  if (size != sizeof reply || sender.nl_pid != 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  return reply.body;
}

std::optional<uid_t> ownerByKernel(const Address& from, const Address& to) {
  if (const auto found = askSockDiag(from, to))
    return isHeldConnection(found->idiag_state, found->idiag_inode) ? std::optional(found->idiag_uid) : std::nullopt;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    if (const auto owner = socketOwnerIn(readFile(table).value_or(""), from, to)) return owner;
  }
  return std::nullopt;
}

// In a user namespace, all the users that it does not map are shown as one.
bool standsForManyUsers(uid_t user) {
  static const auto overflow = parseInteger(trim(readFile("/proc/sys/kernel/overflowuid").value_or("65534")));
  return overflow == user && !contains(readFile("/proc/self/uid_map").value_or(""), " 4294967295");
}

// As in "0100007F:1F90": each word of the address in this machine's byte order.
bool isListedAs(std::string_view listed, const Address& address) {
  const AddressWords words = wordsOf(address.host);
  const std::string last = fmt::format("{:08X}:{:04X}", words[3], address.port);
  return (isMappedIpv4(words) && listed == last) ||
         listed == fmt::format("{:08X}{:08X}{:08X}{}", words[0], words[1], words[2], last);
}

}  // namespace

std::optional<uid_t> socketOwnerIn(std::string_view table, const Address& from, const Address& to) {
  enum Column : std::uint8_t { Local = 1, Remote = 2, State = 3, User = 7, Inode = 9 };
  const std::string port = fmt::format(":{:04X} ", from.port);
  for (const auto line : split(table, "\n")) {
    if (!contains(line, port)) continue;
    const auto columns = split(line, " ");
    if (columns.size() <= Inode || !isListedAs(columns[Local], from) || !isListedAs(columns[Remote], to)) continue;
    const auto user = parseInteger(columns[User]);
    if (user &&
        isHeldConnection(parseInteger(columns[State], 16).value_or(0), parseInteger(columns[Inode]).value_or(0)))
      return static_cast<uid_t>(*user);
  }
  return std::nullopt;
}

std::optional<uid_t> socketOwner(const Address& from, const Address& to) {
  const auto owner = ownerByKernel(from, to);
  return owner && standsForManyUsers(*owner) ? std::nullopt : owner;
}

}  // namespace gpumuster::net
