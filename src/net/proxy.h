#pragma once

#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "net/connection.h"
#include "net/url.h"

namespace gpumuster::net {

/// Whether a NO_PROXY list of names, domains, addresses and CIDR ranges exempts `address`. Loopback always is.
bool bypassesProxy(const Address& address, std::string_view noProxy);

/// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in either case, choose for `url`.
Result<std::optional<Url>> proxyFromEnvironment(const Url& url);

/// The two directions of a connection to a proxy.
struct ProxyWire {
  FunctionRef<Result<>(std::string_view)> write;
  FunctionRef<Result<std::string>(std::size_t)> readExactly;
};
/// The handshake of openTunnel(). It reads nothing of what follows, which belongs to the tunnel.
Result<> askForTunnel(const ProxyWire& wire, const Url& proxy, const Address& target);

/// A connection to `target` through an http, https or socks5 proxy, which also resolves its name.
Result<Connection> openTunnel(const Url& proxy, const Address& target, const Deadline& deadline);

}  // namespace gpumuster::net
