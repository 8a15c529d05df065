#pragma once

#include <string_view>

#include "kube/kinds/kind.h"
#include "model/pod_devices.h"
#include "model/pod_request.h"

namespace gpumuster::kube {

/// Call it while reading the same text: it abandons that document if a field has the wrong type.
PodDevices readPodDevices(const Encoded& pod, const PodRequest& request, bool isUnbound);

}  // namespace gpumuster::kube
