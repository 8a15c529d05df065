#pragma once

#include <string>

#include "kube/api.h"

// Asking the API server who a bearer token stands for, and what that user may do.
namespace gpumuster::kube {

struct Caller {
  std::string name;
  /// The TokenReview's `user`, as JSON.
  std::string user;
};

struct Permission {
  std::string verb;
  /// Of the core group: "nodes", "pods/exec". Or a non-resource URL, such as "/metrics".
  std::string resource;
  /// Empty for all.
  std::string namespaceName;
  std::string name;
};

/// Both fail with Denied if the answer is no, and otherwise if there is no answer.
Result<Caller> reviewToken(Api& api, const std::string& token, Duration timeout = Call().timeout);
Result<> reviewAccess(Api& api, const Caller& caller, const Permission& permission, Duration timeout = Call().timeout);

}  // namespace gpumuster::kube
