#include "api/local/rule_trial.h"

#include <array>

#include "api/output/text.h"

namespace gpumuster::api {
namespace {

const char* resultOf(const nfd::RuleResult& verdict) {
  constexpr std::array kNames{"matched", "missed", "unknown", "failed"};
  return kNames.at(static_cast<std::size_t>(verdict.kind));
}

Json trialJson(const RuleTrial& trial, const labels::Wanted& output) {
  Json document = {{"rules", jsonArray(trial.rules,
                                       [](const RuleTrial::Outcome& rule) {
                                         return Json{{"file", rule.file},
                                                     {"line", rule.line},
                                                     {"name", rule.name},
                                                     {"result", resultOf(rule.verdict)},
                                                     {"reason", rule.verdict.reason},
                                                     {"vars", rule.verdict.vars}};
                                       })},
                   {"groups", jsonArray(trial.groups, [](const auto& group) {
                      return Json{{"name", group.first}, {"member", orNull(group.second)}};
                    })}};
  for (const labels::Field field : labels::kFields) {
    Json& entries = document[fmt::format("{}s", labels::fieldName(field))] = Json::object();
    for (const auto& [key, item] : output[field]) entries[key] = item.value;
  }
  return document;
}

}  // namespace

std::string renderRuleTrial(const RuleTrial& trial, const labels::Wanted& output, Format format) {
  if (isDocument(format)) return renderDocument(trialJson(trial, output), format);
  Table rules{{"RULE", "RESULT", "WHY"}, {}};
  for (const auto& rule : trial.rules) rules.rows.push_back({rule.name, resultOf(rule.verdict), rule.verdict.reason});
  if (format == Format::Csv) return rules.csv();
  Table given{{"GIVES", "KEY", "VALUE"}, {}};
  for (const labels::Field field : labels::kFields) {
    for (const auto& [key, item] : output[field])
      given.rows.push_back({std::string(labels::fieldName(field)), key, item.value});
  }
  for (const auto& [name, member] : trial.groups)
    given.rows.push_back({"group", name, !member ? "" : *member ? "member" : "not a member"});
  return (rules.rows.empty() ? "" : renderTable(rules, format) + '\n') +
         (given.rows.empty() ? "The node would get nothing.\n" : renderTable(given, format));
}

}  // namespace gpumuster::api
