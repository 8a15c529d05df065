#include "net/proxy.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"

namespace gpumuster::net {
namespace {

using namespace std::string_literals;

std::string environmentInEitherCase(const std::string& name) {
  const std::string value = environment(name.c_str());
  return value.empty() ? environment(lowerCase(name).c_str()) : value;
}

bool exempts(std::string_view entry, const Address& address) {
  if (entry == "*" || entry == address.host || entry == address.text()) return true;
  if (contains(entry, "/")) return isInRange(address.host, entry);
  auto [domain, port] = cut(entry, ":");
  if (isIpAddress(address.host) || (!port.empty() && parseInteger(port) != address.port)) return false;
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  return address.host.ends_with(domain.starts_with('.') ? std::string(domain) : "." + std::string(domain));
}

Result<> httpConnect(const ProxyWire& wire, const Url& proxy, const Address& target) {
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target.text());
  if (!proxy.user.empty()) {
    request += fmt::format("Proxy-Authorization: Basic {}\r\n", base64Encode(proxy.user + ":" + proxy.password));
  }
  TRY(wire.write(request + "\r\n"));

  // Byte by byte, because whatever follows the header belongs to the tunnel.
  std::string header;
  while (!header.ends_with("\r\n\r\n")) {
    if (header.size() > 16384) return unavailable("its answer is not HTTP");
    header += TRY(wire.readExactly(1));
  }
  const auto status = cut(cut(header, "\r\n").first, " ").second;
  if (!status.starts_with('2')) return unavailable("it answered '{}'", printable(status, 100));
  return {};
}

std::string lengthPrefixed(const std::string& text) { return static_cast<char>(text.size()) + text; }

// RFC 1928 and RFC 1929.
Result<> socksConnect(const ProxyWire& wire, const Url& proxy, const Address& target) {
  const auto exchange = [&](const std::string& request, std::size_t replyBytes) -> Result<std::string> {
    TRY(wire.write(request));
    return wire.readExactly(replyBytes);
  };
  if (std::max({proxy.user.size(), proxy.password.size(), target.host.size()}) > 255) {
    return invalid("SOCKS allows at most 255 bytes for a user, password or host");
  }

  const std::string method = TRY(exchange(proxy.user.empty() ? "\5\1\0"s : "\5\2\0\2"s, 2));
  if (method == "\5\2") {
    const std::string verdict = TRY(exchange("\1" + lengthPrefixed(proxy.user) + lengthPrefixed(proxy.password), 2));
    if (verdict[1] != 0) return unavailable("it refused the user name and password");
  } else if (method != "\5\0"s) {
    return unavailable("it is not a SOCKS5 proxy, or wants a user name and password");
  }

  const std::string port{static_cast<char>(target.port >> 8), static_cast<char>(target.port & 0xff)};
  const std::string reply = TRY(exchange("\5\1\0\3"s + lengthPrefixed(target.host) + port, 5));
  if (reply[1] != 0) return unavailable("it could not connect (SOCKS reply {})", static_cast<int>(reply[1]));
  const std::size_t addressLeft = reply[3] == 1 ? 3 : reply[3] == 4 ? 15 : static_cast<unsigned char>(reply[4]);
  TRY(wire.readExactly(addressLeft + port.size()));
  return {};
}

Result<Connection> tunnel(const Url& proxy, const Address& target, const Deadline& deadline) {
  Connection connection = TRY(Connection::open(proxy.address, deadline));
  if (proxy.scheme == "https") {
    const TlsContext context = TRY(makeTlsContext({}));
    TRY(connection.startTls(context, proxy.address.host, deadline));
  }
  const auto write = [&](std::string_view bytes) { return connection.write(bytes, deadline); };
  const auto readExactly = [&](std::size_t count) { return connection.readExactly(count, deadline); };
  TRY(askForTunnel({write, readExactly}, proxy, target));
  return connection;
}

}  // namespace

bool bypassesProxy(const Address& address, std::string_view noProxy) {
  const std::string entries = lowerCase(noProxy);
  return isLoopback(address.host) ||
         std::ranges::any_of(split(entries, ", "), [&](std::string_view entry) { return exempts(entry, address); });
}

Result<std::optional<Url>> proxyFromEnvironment(const Url& url) {
  const std::string variable = url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string proxy = environmentInEitherCase(variable);
  if (proxy.empty() || bypassesProxy(url.address, environmentInEitherCase("NO_PROXY"))) return std::optional<Url>();
  return std::optional(TRY(parseUrl(proxy, "http").in(variable)));
}

Result<> askForTunnel(const ProxyWire& wire, const Url& proxy, const Address& target) {
  return (proxy.scheme == "socks5" ? socksConnect : httpConnect)(wire, proxy, target);
}

Result<Connection> openTunnel(const Url& proxy, const Address& target, const Deadline& deadline) {
  return tunnel(proxy, target, deadline).in("proxy " + proxy.origin());
}

}  // namespace gpumuster::net
