#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "base/subprocess.h"
#include "model/report.h"
#include "node/host_root.h"

// Which GPUs the kubelet has given to which containers, from its pod-resources socket.
namespace gpumuster::node {

constexpr const char* kDefaultKubeletDirectory = "/var/lib/kubelet";

/// The GPUs in a ListPodResourcesResponse.
Result<KubeletSection> decodePodResources(std::string_view message);

/// Asks through a short-lived child. The running program must call runIfChild().
class KubeletProbe {
 public:
  /// `directory` is the kubelet's, as the host names it.
  KubeletProbe(HostRoot root, std::string_view directory);

  /// Neither a value nor a problem on a machine with no GPU, or no socket.
  Reading<KubeletSection> read(const std::optional<PciSection>& pci, const std::stop_token& stop);

  /// The API has no watch, but the kubelet rewrites a file whenever it hands out a device. This changes with that file.
  [[nodiscard]] std::string allocationStamp() const;

 private:
  HostRoot root_;
  std::string directory_;
  SubprocessRunner runner_;
};

}  // namespace gpumuster::node
