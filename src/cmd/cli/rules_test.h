#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/output/format.h"
#include "labels/settings.h"

namespace gpumuster::cmd {

/// `rules test`. With no format, it prints the labels alone. False if a rule failed or gave something invalid.
Result<bool> runRulesTest(const std::vector<std::string>& featureFiles, const std::vector<std::string>& ruleFiles,
                          std::optional<api::Format> format, labels::Settings settings);

}  // namespace gpumuster::cmd
