#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"

namespace gpumuster::kube {

constexpr std::string_view kMergePatch = "application/merge-patch+json";
constexpr std::string_view kApplyPatch = "application/apply-patch+yaml";

struct Call {
  std::string method = "GET";
  /// With its query.
  std::string path;
  std::string_view contentType = "application/json";
  std::string body;
  /// For the whole exchange.
  Duration timeout = 10s;
  /// If set, a successful reply goes here piece by piece instead of being returned.
  std::function<Result<>(std::string_view)> receiver;
  /// The receiver reads protobuf as well as JSON.
  bool acceptsProtobuf = false;
};

/// The API server, as the watch, election and writing logic see it.
class Api {
 public:
  virtual ~Api() = default;
  /// The reply's body. Any status but 2xx is an error of the matching kind. Thread-safe.
  virtual Result<std::string> call(const Call& call, const std::stop_token& stop) = 0;
  /// The pod's namespace, else the context's, else "default".
  virtual Result<std::string> defaultNamespace() = 0;
  /// How far the server's clock is ahead of this machine's, as far as its answers have shown.
  [[nodiscard]] virtual Duration clockOffset() const { return 0ms; }

  /// The time by the server's clock, which is the one that all of a cluster's programs can agree on.
  [[nodiscard]] WallTime serverTime(const Clock& local) const { return local.wallTime() + clockOffset(); }
};

/// The error for a refusal. `body` is usually a Status object; a `code` of 0 takes the one in it.
Error errorFromStatus(int code, std::string_view body);

}  // namespace gpumuster::kube
