#include "api/permit.h"

namespace gpumuster::api {

Result<> mayReadFleet(const Permit& permit) {
  TRY(permit({"list", "nodes"}));
  return permit({"list", "pods"});
}

Result<> mayExec(const Permit& permit, const std::string& namespaceName, const std::string& pod) {
  TRY(permit({"create", "pods/exec", namespaceName, pod}));
  return permit({"get", "pods", namespaceName, pod});
}

}  // namespace gpumuster::api
