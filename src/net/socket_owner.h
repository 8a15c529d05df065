#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "net/url.h"

// Asking the kernel which user is at the other end of a TCP connection within this machine.
namespace gpumuster::net {

/// The user whose process holds the socket at `from` that is connected to `to`, in this network namespace. Null if
/// there is none, or if that cannot be found out.
std::optional<uid_t> socketOwner(const Address& from, const Address& to);

/// The same, from the text of /proc/net/tcp or /proc/net/tcp6.
std::optional<uid_t> socketOwnerIn(std::string_view table, const Address& from, const Address& to);

}  // namespace gpumuster::net
