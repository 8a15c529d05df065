#pragma once

#include <string>

#include "kube/api.h"
#include "model/objects.h"

namespace gpumuster::controllers {

/// The last patch of one Node. Until the watch shows a newer version, the copy of that Node is known to be old.
class LastWrite {
 public:
  /// How long to wait for the watch before trying the old version again.
  static constexpr Duration kEchoTimeout = 10s;

  /// Zero unless `node` is the version that the patch replaced.
  [[nodiscard]] Duration timeUntilEcho(const Node& node, Instant now) const {
    return node.resourceVersion == version_ && now < at_ + kEchoTimeout ? at_ + kEchoTimeout - now : 0ms;
  }

  /// Whether the patch was made. A conflict or a deletion is no failure, since the watch is about to bring the newer
  /// state. It is one if that never came, as when an admission webhook answers with such a status.
  Result<bool> note(const Node& node, const Result<std::string>& reply, Instant now) {
    const bool isOutdated =
        !reply && (reply.error().kind == ErrorKind::Conflict || reply.error().kind == ErrorKind::NotFound);
    if (!reply && (!isOutdated || node.resourceVersion == version_)) return reply.error();
    version_ = node.resourceVersion;
    at_ = now;
    return reply.has_value();
  }

 private:
  std::string version_;
  Instant at_ = Instant::min();
};

}  // namespace gpumuster::controllers
