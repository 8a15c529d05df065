#pragma once

#include <string_view>

namespace gpumuster::kube {

// What the kinds of Dynamic Resource Allocation share.

constexpr std::string_view kDraApiVersion = "resource.k8s.io/v1";
constexpr std::string_view kDraBetaVersions = "resource.k8s.io/v1beta";

/// The name of an attribute or a capacity, which may be qualified.
constexpr std::string_view withoutDomain(std::string_view name) { return name.substr(name.rfind('/') + 1); }

}  // namespace gpumuster::kube
