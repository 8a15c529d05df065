#pragma once

#include <memory>

#include "akash/settings.h"
#include "base/loop.h"
#include "model/fleet.h"
#include "net/url.h"

namespace gpumuster::akash {

/// What an inventory is made from.
struct InventoryInputs {
  Shared<Fleet> fleet;
  Shared<Settings> settings;
  WallTime now;
};

/// Fails, saying why, while the fleet is incomplete or too old to act on. Thread-safe.
using InventorySource = std::function<Result<InventoryInputs>()>;

/// Akash's ClusterRPC and ProviderRPC, with reflection and health.
///
/// A stream gets the inventory at once, after every change, and every `resend` regardless: a provider takes back the
/// capacity of a lost bid only on the next message. While the source fails, calls and streams end with
/// UNAVAILABLE, because a provider would otherwise go on bidding with what it was last sent. So they do
/// while the inventory is more than five seconds behind the source, whatever holds it up.
class AkashServer {
 public:
  /// `readiness` says whether `source` would succeed, without its cost. Notify `changed` whenever the fleet may have;
  /// it must outlive the server.
  static Result<std::unique_ptr<AkashServer>> start(const net::Address& address, std::function<Result<>()> readiness,
                                                    InventorySource source, Duration resend, Wakeup& changed);
  virtual ~AkashServer() = default;

  /// With the port that the system chose, if 0 was asked for.
  [[nodiscard]] virtual net::Address address() const = 0;
};

}  // namespace gpumuster::akash
