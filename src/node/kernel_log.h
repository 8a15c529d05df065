#pragma once

#include <sys/stat.h>

#include <optional>
#include <stop_token>
#include <string>

#include "base/descriptor.h"
#include "health/log_digest.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// Reads dev/kmsg from the start of the boot, and then follows it. It may also be a file or a pipe.
class KernelLog {
 public:
  explicit KernelLog(HostRoot root) : root_(std::move(root)) {}

  /// Folds what is new into `digest`, without waiting. At first it skips what that digest has seen of this boot.
  health::Change read(LogDigest& digest, WallTime now);
  /// Returns once there may be more. It must not run during read().
  void wait(const std::stop_token& stop);
  /// Why it cannot be read; empty if it can.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// Of the latest record about a GPU, whether or not it changed anything.
  [[nodiscard]] std::optional<std::int64_t> lastSequence() const { return lastSequence_; }

 private:
  struct Backlog {
    Duration uptime;
    std::optional<std::int64_t> seenUpTo;
    /// The next record should be the first of the boot.
    bool expectsFirst;
    bool hasBegun = false;
  };

  [[nodiscard]] bool wasReplaced() const;
  bool open();
  health::Change drain(LogDigest& digest, std::optional<Backlog> backlog, WallTime now);
  health::Change fold(std::string_view text, LogDigest& digest, std::optional<Backlog>& backlog, WallTime now);

  HostRoot root_;
  Descriptor file_;
  struct stat status_{};
  /// A file cannot be polled, so this is an inotify instance.
  Descriptor modifications_;
  std::string partLine_;
  std::optional<std::int64_t> lastSequence_;
  std::string problem_;
  bool hasOpened_ = false;
  bool hasMore_ = false;
};

}  // namespace gpumuster::node
