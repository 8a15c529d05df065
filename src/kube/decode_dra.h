#pragma once

#include "base/json_reader.h"
#include "model/device_objects.h"

// For resource.k8s.io/v1 and its betas. They abandon the document if a field has the wrong type.
namespace gpumuster::kube {

ResourceSlice readResourceSlice(json::Value root);
ResourceClaim readResourceClaim(json::Value root);

}  // namespace gpumuster::kube
