#pragma once

#include "base/function_ref.h"
#include "net/http_client.h"

namespace gpumuster::net {

/// Opens a WebSocket with the request's target and headers, and hands on each message until the peer closes it.
/// The result has the status 101, or else is the reply that refused the upgrade. A message may have 16 MiB.
Result<HttpResponse> readWebSocket(const HttpClient& client, const HttpRequest& request,
                                   FunctionRef<Result<>(std::string_view)> onMessage, const Deadline& deadline);

}  // namespace gpumuster::net
