#pragma once

#include "kube/kinds/kind.h"

namespace gpumuster::kube {

/// The text is read a second time for the few pods that may hold a device.
Pod readPod(const Encoded& object);

}  // namespace gpumuster::kube
