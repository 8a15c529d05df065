#include "net/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpumuster::net {
namespace {

// IPv4 is held in its IPv6-mapped form, so that one comparison serves both.
using IpBytes = std::array<unsigned char, 16>;

std::optional<IpBytes> parseIp(const std::string& host) {
  IpBytes bytes{};
  const std::string mapped = contains(host, ":") ? host : "::ffff:" + host;
  if (!contains(host, ":") && !contains(host, ".")) return std::nullopt;
  return inet_pton(AF_INET6, mapped.c_str(), bytes.data()) == 1 ? std::optional(bytes) : std::nullopt;
}

std::optional<Address> parseAuthority(std::string_view text, std::optional<std::int64_t> port) {
  const bool bracketed = text.starts_with('[');
  const auto hostEnd = std::min(bracketed ? text.find(']') : text.find(':'), text.size());
  if (bracketed && hostEnd == text.size()) return std::nullopt;
  const auto host = bracketed ? text.substr(1, hostEnd - 1) : text.substr(0, hostEnd);
  const auto rest = text.substr(hostEnd + (bracketed ? 1 : 0));
  if (!rest.empty()) port = rest.starts_with(':') ? parseInteger(rest.substr(1)) : std::nullopt;
  if (!port || *port < 0 || *port > 65535 || host.find_first_of("[]") != std::string_view::npos) return std::nullopt;
  return Address{lowerCase(host), static_cast<std::uint16_t>(*port)};
}

}  // namespace

std::string Address::text() const {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Result<Address> parseListenAddress(std::string_view text) {
  auto address = parseAuthority(text, std::nullopt);
  if (address && address->host.empty()) address->host = "0.0.0.0";
  if (address && address->host == "localhost") address->host = "127.0.0.1";
  if (!address || !isIpAddress(address->host)) return invalid("'{}' is not an address such as 127.0.0.1:8080", text);
  return *address;
}

Result<Url> parseUrl(std::string_view text, std::string_view defaultScheme) {
  text = cut(trim(text), "#").first;
  if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) <= ' '; })) {
    return invalid("a URL cannot hold spaces or control characters");
  }
  Url url{.scheme = std::string(defaultScheme)};
  if (const auto [scheme, rest] = cut(text, "://"); contains(text, "://")) {
    url.scheme = lowerCase(scheme) == "socks5h" ? "socks5" : lowerCase(scheme);
    text = rest;
  }
  const int port = url.scheme == "https" ? 443 : url.scheme == "http" ? 80 : url.scheme == "socks5" ? 1080 : 0;
  if (port == 0) return invalid("the URL's scheme must be https, http or socks5");

  auto authority = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(authority.size());
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    const auto [user, password] = cut(authority.substr(0, at), ":");
    url.user = percentDecode(user);
    url.password = percentDecode(password);
    authority.remove_prefix(at + 1);
  }
  const auto address = parseAuthority(authority, port);
  if (!address || address->host.empty()) return invalid("the URL lacks a valid host and port");
  url.address = *address;
  return url;
}

bool isIpAddress(const std::string& host) { return parseIp(host).has_value(); }

bool isLoopback(const std::string& host) {
  return host == "localhost" || isInRange(host, "127.0.0.0/8") || isInRange(host, "::1/128");
}

bool isInRange(const std::string& host, std::string_view range) {
  const auto [network, length] = cut(range, "/");
  const auto address = parseIp(host);
  const auto base = parseIp(std::string(network));
  const auto prefix = parseInteger(length);
  const int mappedBits = contains(network, ":") ? 0 : 96;
  if (!address || !base || !prefix || *prefix < 0 || *prefix > 128 - mappedBits) return false;
  for (std::size_t bit = 0; bit < static_cast<std::size_t>(*prefix + mappedBits); ++bit) {
    if (((address->at(bit / 8) ^ base->at(bit / 8)) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::string percentDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size() ? parseInteger(text.substr(i + 1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

std::string percentEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (isAlphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

}  // namespace gpumuster::net
