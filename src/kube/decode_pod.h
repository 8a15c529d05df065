#pragma once

#include "base/json_reader.h"
#include "model/objects.h"

namespace gpumuster::kube {

/// `root` is the cursor on `text`, which is read a second time for the few pods that may hold a device. It abandons the
/// document if a field has the wrong type.
Pod readPod(json::Value root, std::string_view text);

}  // namespace gpumuster::kube
