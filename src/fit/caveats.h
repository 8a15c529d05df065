#pragma once

#include "fit/answer.h"
#include "fit/placement_problem.h"

// What an answer depends on that the sources do not say.
namespace gpumuster::fit {

/// Whether the two outlooks can differ for this workload.
bool hasDoubts(const Supply& supply, const Workload& workload);

/// Why a placement that is possible is not sure.
std::vector<Reason> doubtsAbout(const PlacementProblem& problem, const Workload& workload,
                                const std::vector<Allocation>& allocations);

/// What was not weighed, beyond the workload's own list.
std::vector<Unchecked> caveatsOf(const PlacementProblem& problem, const Workload& workload,
                                 const std::vector<Allocation>& allocations);

}  // namespace gpumuster::fit
