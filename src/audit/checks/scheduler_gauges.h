#pragma once

#include <string>
#include <vector>

namespace gpumuster::audit {

/// The metrics of Volcano and HAMi that are compared with the ledger.
std::vector<std::string> schedulerGaugeNames();

}  // namespace gpumuster::audit
