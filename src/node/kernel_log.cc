#include "node/kernel_log.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "health/log_line.h"
#include "model/report.h"
#include "node/sensors.h"

namespace gpumuster::node {
namespace {

using health::Change;

// The kernel refuses to give a record to a smaller buffer.
constexpr std::size_t kRecordBytes = 8192;
// More than the kernel's largest buffer holds. Others get their turn between such batches.
constexpr std::size_t kMaxBatchBytes = 64 << 20;

// The kernel's stamps leave out any time in suspend, as the steady clock does.
Duration stampOfNow(const HostRoot& root) {
  return (root.isThisSystem() ? std::nullopt : uptimeOf(root)).value_or(systemClock().now().time_since_epoch());
}

}  // namespace

bool KernelLog::wasReplaced() const {
  struct stat now{};
  if (S_ISCHR(status_.st_mode)) return false;
  return stat(root_.path("dev/kmsg").c_str(), &now) != 0 || now.st_ino != status_.st_ino ||
         (S_ISREG(now.st_mode) && now.st_size < lseek(file_.get(), 0, SEEK_CUR));
}

bool KernelLog::open() {
  const std::string path = root_.path("dev/kmsg");
  partLine_.clear();
  modifications_ = Descriptor();
  file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file_ || fstat(file_.get(), &status_) != 0) {
    problem_ = fmt::format("{} cannot be read ({}); that takes the device and CAP_SYSLOG", path, errnoText(errno));
    return false;
  }
  problem_.clear();
  if (S_ISCHR(status_.st_mode)) return true;
  modifications_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  inotify_add_watch(modifications_.get(), path.c_str(), IN_MODIFY | IN_ATTRIB);
  return true;
}

Change KernelLog::fold(std::string_view text, LogDigest& digest, std::optional<Backlog>& backlog, WallTime now) {
  const health::LogLine line = health::splitLogLine(text);
  // The lines that begin with a space only add to the record before them.
  if (text.starts_with(' ')) return Change::None;
  if (backlog && std::exchange(backlog->expectsFirst, false) && line.sequence > 1) digest.hasGap = true;
  // The kernel's stamps drift from the clock, so they date only what is old.
  const auto stamp = backlog ? line.time() : std::nullopt;
  const WallTime stamped = !stamp                   ? now
                           : health::isDate(*stamp) ? *stamp
                                                    : now - backlog->uptime + stamp->time_since_epoch();
  const WallTime time = std::clamp(stamped, now - 24h * 3650, now);
  if (backlog && !std::exchange(backlog->hasBegun, true) && line.sequence > backlog->seenUpTo.value_or(0) + 1)
    digest.gapUntil = std::chrono::ceil<std::chrono::seconds>(time);
  if (line.isForeign || (backlog && line.sequence && line.sequence <= backlog->seenUpTo)) return Change::None;
  const auto message = health::readLogMessage(line.message);
  if (!message || message->type == health::LogMessage::Type::Boot) return Change::None;
  const Change change = health::record(digest, *message, line.message, time);
  if (line.sequence <= kMaxReportNumber) lastSequence_ = line.sequence;
  if (change != Change::None) digest.sequence = lastSequence_;
  return change;
}

Change KernelLog::drain(LogDigest& digest, std::optional<Backlog> backlog, WallTime now) {
  Change change = Change::None;
  std::array<char, kRecordBytes> buffer;
  hasMore_ = false;
  for (std::size_t total = 0; !(hasMore_ = total >= kMaxBatchBytes);) {
    const ssize_t size = ::read(file_.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EPIPE) {
      digest.gapUntil = std::chrono::ceil<std::chrono::seconds>(now);
      if (!std::exchange(digest.hasGap, true)) change = std::max(change, Change::Minor);
      continue;
    }
    if ((size < 0 && errno != EAGAIN && errno != EINTR) || (size == 0 && S_ISCHR(status_.st_mode))) {
      problem_ = fmt::format("{} cannot be read ({})", root_.path("dev/kmsg"),
                             size == 0 ? "it is not the kernel's" : errnoText(errno));
      file_ = Descriptor();
    }
    if (size <= 0) break;
    total += static_cast<std::size_t>(size);
    std::string_view rest(buffer.data(), static_cast<std::size_t>(size));
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
      const std::string_view line = partLine_.empty() ? rest.substr(0, end) : partLine_.append(rest.substr(0, end));
      change = std::max(change, fold(line, digest, backlog, now));
      partLine_.clear();
    }
    if (partLine_.size() < kRecordBytes) partLine_ += rest;
  }
  // A saved copy may lack its last line break.
  if (backlog && !partLine_.empty()) change = std::max(change, fold(partLine_, digest, backlog, now));
  return change;
}

Change KernelLog::read(LogDigest& digest, WallTime now) {
  const bool isDevice = file_ && S_ISCHR(status_.st_mode);
  const std::string bootId = isDevice ? digest.bootId : root_.text("proc/sys/kernel/random/boot_id");
  const bool isNewBoot = !bootId.empty() && bootId != digest.bootId;
  if (isNewBoot) {
    if (!digest.bootId.empty()) health::noteReboot(digest);
    digest.bootId = bootId;
    lastSequence_.reset();
  }
  const std::string problemBefore = problem_;
  Change change = isNewBoot ? Change::Minor : Change::None;
  if (file_ && !wasReplaced()) {
    change = std::max(change, drain(digest, std::nullopt, now));
  } else if (open()) {
    const bool resumes = !std::exchange(hasOpened_, true) || S_ISCHR(status_.st_mode);
    // What stands with no place in the log was recalled from the Node, so this boot's log has yet to be read.
    const bool isUnread = !digest.sequence && std::ranges::count(digest.incidents, "", &Incident::clearedBy) > 0;
    const Backlog backlog{stampOfNow(root_), resumes ? digest.sequence : std::nullopt, isNewBoot || isUnread};
    change = std::max(change, drain(digest, backlog, now));
  }
  return problem_ != problemBefore ? std::max(change, Change::Minor) : change;
}

void KernelLog::wait(const std::stop_token& stop) {
  const bool isDevice = file_ && S_ISCHR(status_.st_mode);
  std::array<pollfd, 1> watched{{{isDevice ? file_.get() : modifications_.get(), POLLIN, 0}}};
  if (hasMore_ || !waitUntilReady(watched, Deadline::after(isDevice ? kUntilWoken : 1s, stop)) || isDevice) return;
  for (std::array<char, 1024> events; ::read(modifications_.get(), events.data(), events.size()) > 0;) {
  }
}

}  // namespace gpumuster::node
