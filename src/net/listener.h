#pragma once

#include <functional>
#include <memory>

#include "net/url.h"

namespace gpumuster::net {

/// Accepts TCP connections, on a thread of its own, for a server that has no limit on them.
///
/// To admit one beyond the limit it ends another: of the host that has the most, the one that has been silent longest.
/// So a host that floods it takes nothing from the others.
class Listener {
 public:
  /// Given each connection's descriptor, which does not block. It must shut the connection down when it is done with
  /// it, and close the descriptor.
  using Server = std::function<void(int)>;

  /// The error's message is the system's reason alone.
  static Result<std::unique_ptr<Listener>> start(const Address& address, std::size_t mostConnections, Server server);
  virtual ~Listener() = default;

  /// With the port that the system chose, if 0 was asked for.
  [[nodiscard]] virtual Address address() const = 0;
};

}  // namespace gpumuster::net
