#pragma once

#include <functional>

#include "kube/access_review.h"

namespace gpumuster::api {

/// What the caller may do. Fails with Denied if it may not, and otherwise if that cannot be found out.
using Permit = std::function<Result<>(const kube::Permission&)>;

/// Reading the fleet is listing its nodes and its pods.
Result<> mayReadFleet(const Permit& permit);
Result<> mayExec(const Permit& permit, const std::string& namespaceName, const std::string& pod);

/// For a caller who uses their own credentials, as on the command line.
inline Result<> permitAll(const kube::Permission& /*permission*/) { return {}; }

}  // namespace gpumuster::api
