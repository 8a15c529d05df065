#pragma once

#include <functional>
#include <optional>

#include "kube/access_review.h"
#include "net/http_server.h"

namespace gpumuster::serve {

/// What the caller may do. Fails with Denied if it may not, and otherwise if that cannot be found out.
using Permit = std::function<Result<>(const kube::Permission&)>;

/// Reading the fleet is listing its nodes and its pods.
Result<> mayReadFleet(const Permit& permit);
Result<> mayExec(const Permit& permit, const std::string& namespaceName, const std::string& pod);

/// Who may use /api and /mcp. A caller with a bearer token may do what the cluster lets that token do. One without may
/// come only from loopback, and never from another site's page.
class Gate {
 public:
  /// `api` is null without a cluster. In a pod, loopback is anyone who may forward a port, so there `isInPod` keeps
  /// callers without a token from borrowing the service account's right to exec.
  Gate(kube::Api* api, bool isInPod) : api_(api), isInPod_(isInPod) {}

  /// Calls `admitted`, at once or after the token's review, or else refuses.
  [[nodiscard]] net::Reply admit(const net::IncomingRequest& request,
                                 std::function<net::Reply(const Permit&)> admitted) const;

  /// For a Permit's failure.
  static net::Reply refusal(const Error& error);

 private:
  kube::Api* api_;
  bool isInPod_;
};

}  // namespace gpumuster::serve
