#pragma once

#include <string_view>

#include "model/pod_devices.h"
#include "model/pod_request.h"

namespace gpumuster::kube {

/// Whether a pod's annotation or label of this key bears on the GPUs that it holds.
bool isSharingKey(std::string_view key);

/// Call it while reading the same text: it abandons that document if a field has the wrong type.
PodDevices readPodDevices(std::string_view pod, const PodRequest& request, bool isUnbound);

}  // namespace gpumuster::kube
