#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpumuster::net {

struct Address {
  /// A name or an IP address, without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// "host:port", with brackets around IPv6.
  [[nodiscard]] std::string text() const;
  bool operator==(const Address&) const = default;
};

/// "host:port" or "[v6]:port". ":port" means every interface.
Result<Address> parseListenAddress(std::string_view text);

struct Url {
  /// http, https or socks5.
  std::string scheme;
  std::string user;
  std::string password;
  Address address;
  /// The path and query as written; may be empty.
  std::string target;

  /// Scheme, host and port: safe to log.
  [[nodiscard]] std::string origin() const { return scheme + "://" + address.text(); }
  bool operator==(const Url&) const = default;
};

/// Errors do not repeat the text, which may hold a password.
Result<Url> parseUrl(std::string_view text, std::string_view defaultScheme);

bool isIpAddress(const std::string& host);
/// "localhost", 127.0.0.0/8 or ::1.
bool isLoopback(const std::string& host);
/// Whether `host` is an IP address inside `range`, such as "10.0.0.0/8" or "fd00::/8".
bool isInRange(const std::string& host, std::string_view range);

std::string percentEncode(std::string_view text);
std::string percentDecode(std::string_view text);

}  // namespace gpumuster::net
