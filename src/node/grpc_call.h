#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace gpumuster::node {

/// With one id for each MiB of a shared card, the kubelet's reply can be far above gRPC's usual 4 MiB.
constexpr std::size_t kMaxGrpcReplyBytes = 128 << 20;

/// One unary call with an empty request, over a Unix socket. Gives the reply's message.
///
/// It is for a child: it has no deadline, and it changes the working directory, since a socket's path must be short.
Result<std::string> callGrpc(const std::string& socketPath, std::string_view method);

}  // namespace gpumuster::node
