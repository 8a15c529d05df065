#pragma once

#include <functional>
#include <optional>

#include "kube/access_review.h"
#include "net/http_server.h"
#include "serve/scrape_access.h"

namespace gpumuster::serve {

/// What the caller may do. Fails with Denied if it may not, and otherwise if that cannot be found out.
using Permit = std::function<Result<>(const kube::Permission&)>;

/// Reading the fleet is listing its nodes and its pods.
Result<> mayReadFleet(const Permit& permit);
Result<> mayExec(const Permit& permit, const std::string& namespaceName, const std::string& pod);

struct GateOptions {
  /// Nobody is admitted without a token.
  bool requiresToken = false;
  /// Anyone may scrape the series that name a namespace or a pod.
  bool hasPublicMetrics = false;
};

/// Who may use /api and /mcp, and see all of /metrics. A caller with a bearer token may do what the cluster lets that
/// token do. One without must be this process's user or root, connecting directly, and not another site's page.
class Gate {
 public:
  /// `api` is null without a cluster. In a pod, root is anyone who may forward a port, so there `isInPod` keeps
  /// callers without a token from borrowing the service account's right to exec.
  Gate(kube::Api* api, bool isInPod, GateOptions options = {}) : api_(api), isInPod_(isInPod), options_(options) {}

  /// Calls `admitted`, at once or after the token's review, or else refuses.
  [[nodiscard]] net::Reply admit(const net::IncomingRequest& request,
                                 std::function<net::Reply(const Permit&)> admitted) const;

  /// Always calls `scrape`: at once without a token, and with one well within a scrape's usual timeout.
  [[nodiscard]] net::Reply admitScrape(const net::IncomingRequest& request,
                                       const std::function<net::Reply(ScrapeAccess)>& scrape) const;

  /// For a Permit's failure.
  static net::Reply refusal(const Error& error);

 private:
  /// Null if the request is admitted with no token.
  [[nodiscard]] std::optional<net::Reply> refusalWithoutToken(const net::IncomingRequest& request) const;

  kube::Api* api_;
  bool isInPod_;
  GateOptions options_;
};

}  // namespace gpumuster::serve
