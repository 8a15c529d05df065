#pragma once

#include <memory>

#include "base/loop.h"
#include "net/url.h"
#include "serve/picture_source.h"

namespace gpumuster::serve {

/// Akash's ClusterRPC and ProviderRPC, with reflection and health.
///
/// A stream gets the inventory at once, after every change, and every `resend` regardless: a provider takes back the
/// capacity of a lost bid only on the next message. While the source has no picture, calls and streams end with
/// UNAVAILABLE, because a provider would otherwise go on bidding with what it was last sent. So they do
/// while the inventory is more than five seconds behind the source, whatever holds it up.
class AkashServer {
 public:
  /// `readiness` says whether `source` would succeed, without its cost. Notify `changed` whenever the picture may have;
  /// it must outlive the server.
  static Result<std::unique_ptr<AkashServer>> start(const net::Address& address, std::function<Result<>()> readiness,
                                                    PictureSource source, Duration resend, Wakeup& changed);
  virtual ~AkashServer() = default;

  /// With the port that the system chose, if 0 was asked for.
  [[nodiscard]] virtual net::Address address() const = 0;
};

}  // namespace gpumuster::serve
