#include "node/child.h"

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

#include "model/report_json.h"
#include "node/actuator.h"
#include "node/grpc_call.h"
#include "node/host_root.h"
#include "node/kubelet.h"
#include "node/nvml_child.h"

namespace gpumuster::node {
namespace {

Result<> askKubelet(const char* socket) {
  const std::string reply = TRY(callGrpc(socket, "/v1.PodResourcesLister/List"));
  printToParent({.kubelet = TRY(decodePodResources(reply))});
  return {};
}

}  // namespace

void printToParent(const NodeReport& report) {
  std::puts(("\n" + encodeReport(report)).c_str());
  std::fflush(stdout);
}

std::optional<int> runIfChild(int argc, char** argv) {
  if (argc >= 5 && argv[1] == kHostChildArgument) return execOnHost(argv + 2);
  if (argc == 6 && argv[1] == kUseChildArgument) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "gpumuster-use");
    const auto step = parseDuration(argv[4]);
    const auto length = parseDuration(argv[5]);
    return step && length && measureWithNvml(argv[2], argv[3], *step, *length) ? 0 : 1;
  }
  const bool isForNvml = argc == 4 && argv[1] == kNvmlChildArgument;
  if (!isForNvml && (argc != 3 || argv[1] != kKubeletChildArgument)) return std::nullopt;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, isForNvml ? "gpumuster-nvml" : "gpumuster-pods");
  if (const auto result = isForNvml ? askNvml(argv[2], argv[3]) : askKubelet(argv[2]); !result)
    printToParent({.problems = {{isForNvml ? "nvml" : "kubelet", reportText(result.error().message), {}}}});
  return 0;
}

}  // namespace gpumuster::node
