#include "cmd/cli/rules_test.h"

#include <algorithm>
#include <map>

#include "api/local/label_lines.h"
#include "api/local/rule_trial.h"
#include "base/log.h"
#include "cmd/common/process.h"
#include "labels/labeller.h"
#include "labels/nfd_output.h"
#include "sources/rule_files.h"

namespace gpumuster::cmd {

Result<bool> runRulesTest(const std::vector<std::string>& featureFiles, const std::vector<std::string>& ruleFiles,
                          std::optional<api::Format> format, labels::Settings settings) {
  nfd::FeatureView features;
  for (const auto& path : featureFiles) TRY(sources::readFeatureFile(path, features));
  // A cluster runs rule objects in the order of their names.
  std::multimap<std::string, sources::RuleList> lists;
  for (const auto& path : ruleFiles) {
    for (auto& list : TRY(sources::readRuleFiles(path))) lists.emplace(std::string(list.objectName), std::move(list));
  }

  api::RuleTrial trial;
  labels::Plan plan;
  nfd::Engine engine(features);
  std::vector<labels::Offer> offers;
  for (const auto& [name, list] : lists) {
    if (list.isGroup) {
      std::vector<std::string> errors;
      trial.groups.emplace_back(name, labels::belongsTo(list.rules, features, list.file, errors));
      for (const auto& error : errors) plan.wanted.problems.push_back({labels::Problem::Kind::RuleFailed, error});
      continue;
    }
    const auto note = [&](const nfd::Rule& rule, const nfd::RuleResult& verdict) {
      trial.rules.push_back({list.file, rule.line, rule.name, verdict});
    };
    std::ranges::move(labels::runRules(list.rules, {"nfd/rule/" + name, list.file}, engine, plan.wanted, false, note),
                      std::back_inserter(offers));
  }
  settings.enableTaints = true;
  settings.families = {.nfd = true};
  labels::acceptOffers(offers, engine, Node(), settings, plan);

  bool valid = true;
  for (const auto& problem : plan.wanted.problems) {
    const bool isError =
        problem.kind == labels::Problem::Kind::RuleFailed || problem.kind == labels::Problem::Kind::OutputInvalid;
    log::write(isError ? log::Level::Error : log::Level::Warning, problem.message);
    valid = valid && !isError;
  }
  for (const auto& damage : features.damage()) log::warning("{}", damage);
  TRY(print(format ? api::renderRuleTrial(trial, plan.wanted, *format) : api::renderLabelLines(plan.wanted)));
  return valid;
}

}  // namespace gpumuster::cmd
