#pragma once

#include "api/answer.h"
#include "net/http_server.h"

namespace gpumuster::api {

/// The answer as JSON, with an ETag. A large one is kept compressed, and is unpacked while it is sent.
net::Reply jsonReply(const Answer& answer, bool isIndented);

}  // namespace gpumuster::api
