#pragma once

#include "kube/api.h"
#include "kube/collection.h"

namespace gpumuster::kube {

/// The API server authorizes a request before it looks for the kind, so one that is not installed is "forbidden" to
/// most users. This makes that refusal NotFound, where discovery, which is open to all, shows it to be so.
Error unlessNotInstalled(Error refusal, Api& api, const Collection& collection, const std::stop_token& stop);

/// The names of the API groups that the server has, with "" for the core. Null if it does not say.
std::optional<Names> servedGroups(Api& api, const std::stop_token& stop = {});

}  // namespace gpumuster::kube
