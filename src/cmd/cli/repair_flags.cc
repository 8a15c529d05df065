#include "cmd/cli/repair_flags.h"

#include "base/files.h"
#include "cmd/common/flags.h"
#include "repair/occupants.h"

namespace gpumuster::cmd {
namespace {

void addBoundFlag(CLI::App& command, const std::string& name, repair::Bound& bound, const std::string& description) {
  const auto assign = [&bound, name](const std::string& text) {
    bound = valueOrThrow(name, repair::Bound::parse(text));
  };
  command.add_option_function<std::string>(name, assign, description)->type_name("NODES")->default_str(bound.text());
}

void addSecondsFlag(CLI::App& command, const std::string& name, std::chrono::seconds& value,
                    const std::string& description) {
  const auto assign = [&value, name](const std::string& text) {
    value = std::chrono::ceil<std::chrono::seconds>(valueOrThrow(name, parseDuration(text)));
  };
  command.add_option_function<std::string>(name, assign, description)
      ->type_name("DURATION")
      ->default_str(formatDuration(value));
}

}  // namespace

void addRepairFlags(CLI::App& command, controllers::RepairOptions& options) {
  RepairPolicy& policy = options.policy;
  addRepairLevelFlag(command, policy.level, "The most that is done for a node with a failed card");
  command.add_flag("--repair-on-request", policy.onRequest, "Begin a repair only when 'gpumuster repair --apply' asks");
  addBoundFlag(command, "--repair-at-once", options.atOnce,
               "The most nodes to work on at once: a number or a percentage");
  addBoundFlag(command, "--repair-in-total", options.inTotal,
               "The most to have out of service, with those that are held");
  addBoundFlag(command, "--repair-stop-at", options.stopAt, "Stop when this many fail within ten minutes");
  command.add_option("--repair-evicts", policy.evicts, "Evict these pods too, and do not wait for them")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(std::vector<std::string>(repair::kHarms.begin(), repair::kHarms.end())));
  addSecondsFlag(command, "--repair-drain-timeout", policy.drainTimeout, "How long the pods may take to leave");
  addSecondsFlag(command, "--repair-step-timeout", policy.stepTimeout, "How long each later step may take");
  addSecondsFlag(command, "--repair-quiet-period", policy.quietPeriod, "How long a repaired node must stay well");
  const auto readJob = [&options](const std::string& file) {
    const std::string text = valueOrThrow("--repair-job", readSavedText(file));
    options.job = valueOrThrow("--repair-job", controllers::ProofJob::parse(text).in(file));
  };
  command.add_option_function<std::string>("--repair-job", readJob, "A Job that must pass on a repaired node")
      ->type_name("FILE");
}

}  // namespace gpumuster::cmd
