#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/token_bucket.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// Whether a kernel uevent, "ACTION@DEVPATH" and then KEY=value fields, can change a report. Pods' network interfaces
/// and loop devices come and go all day, and wait for the next pass.
bool isHardwareEvent(std::string_view uevent);

/// Notices the changes that should not wait for the interval: the kernel's uevents, and edits of feature files, rule
/// files and the configuration. Files are looked at once a second, which unlike inotify also covers directories that
/// do not exist yet and links that are swapped.
class ChangeListener {
 public:
  ChangeListener(HostRoot root, std::vector<std::string> configPaths, std::function<void()> onChange);

  Duration step(const std::stop_token& stop);

 private:
  bool drainEvents();

  HostRoot root_;
  std::vector<std::string> configPaths_;
  std::function<void()> onChange_;
  Descriptor events_;
  bool hardwareChanged_ = false;
  /// A pass can cause events itself, as when NVML tries to load a driver that then fails.
  TokenBucket passes_{10, 10s};
  std::string reported_;
  std::string latest_;
};

}  // namespace gpumuster::node
