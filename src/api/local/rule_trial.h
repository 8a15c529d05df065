#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/output/format.h"
#include "labels/wanted.h"
#include "nfd/engine.h"

namespace gpumuster::api {

/// How rules fared on one set of features.
struct RuleTrial {
  struct Outcome {
    std::string file;
    int line = 0;
    std::string name;
    nfd::RuleResult verdict;
  };
  std::vector<Outcome> rules;
  /// Each group's name, and whether the node would belong to it.
  std::vector<std::pair<std::string, std::optional<bool>>> groups;
};

/// A row for each rule, and then what the node would get.
std::string renderRuleTrial(const RuleTrial& trial, const labels::Wanted& output, Format format);

}  // namespace gpumuster::api
