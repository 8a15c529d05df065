#pragma once

#include <span>

#include "base/function_ref.h"
#include "net/http_client.h"

namespace gpumuster::net {

struct ReadResponse {
  HttpResponse response;
  bool leavesConnectionReusable = false;
};

/// One HTTP reply from `readSome`, which gives zero at the end of the stream. `receiver` is as in an HttpRequest.
Result<ReadResponse> readResponse(FunctionRef<Result<std::size_t>(std::span<char>)> readSome,
                                  const BodyReceiver& receiver);

}  // namespace gpumuster::net
