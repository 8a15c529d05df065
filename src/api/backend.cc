#include "api/backend.h"

#include <algorithm>

namespace gpumuster::api {

Result<health::PodProbeResult> probeIn(const sources::DataSources& dataSources, const sources::PodChoice& choice,
                                       const std::stop_token& stop) {
  if (!dataSources.cluster)
    return Error{ErrorKind::Unconfigured,
                 "inspecting a pod takes a cluster, and the source is " + dataSources.description};
  return sources::probePod(*dataSources.cluster, choice, stop);
}

}  // namespace gpumuster::api
