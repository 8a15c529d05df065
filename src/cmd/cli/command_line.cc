#include "cmd/cli/command_line.h"

#include <unistd.h>

#include <array>

#include "base/text.h"
#include "cmd/cli/view_flags.h"
#include "cmd/common/flags.h"
#include "cmd/common/process.h"

namespace gpumuster::cmd {

using api::Format;

void addNote(CLI::App& command, const std::string& note) { command.footer(note + '\n' + command.get_footer()); }

CommandLine::CommandLine() {
  app.set_version_flag("--version", "gpumuster " GPUMUSTER_VERSION);
  app.require_subcommand(0, 1);
  app.footer("With no source flag, commands read the current cluster if one is configured, else this machine.");
  addContextFlags(app, inputs.sources.kubeconfig, contexts, true);
  app.add_option("-n,--namespace", namespaceName, "For the views, why, inspect and plan room, as after their names")
      ->type_name("NAME");
}

int CommandLine::run(int argc, char** argv) {
  if (const auto status = parseFlags(app, argc, argv)) return *status;
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kExitBadUsage;
  }
  const CLI::App* chosen = app.get_subcommands().front();
  if (!actions_.contains(chosen)) chosen = chosen->get_subcommands().front();
  words.assign(argv, argv + argc);
  reserveStandardOutput();
  if (chosen->get_option_no_throw("--watch") != nullptr || chosen->get_name() == "drain")
    takeNamesFromFiles(words, inputs.sources.files, arguments);
  exitWhenOutOfMemory(inputsText());
  const int status = exitStatus(runAction(*chosen));
  return status != 0 || answer_ == true ? status : answer_ ? kExitNo : kExitUnknown;
}

Result<> CommandLine::runAction(const CLI::App& command) {
  if (!namespaceName.empty()) {
    if (command.get_option_no_throw("--watch") == nullptr &&
        !isAmong(std::array{"why", "inspect", "room"}, command.get_name()))
      return invalid("-n before the command does not go with {}", command.get_name());
    arguments.emplace("namespace", namespaceName);
  }
  if (inputs.needsAllNamespaces) arguments.erase("namespace");
  inputs.via.format = presentation().format;
  targets = TRY(targetsOf(command, inputs, contexts));
  inputs = targets.each.front();
  return actions_.at(&command)();
}

std::string CommandLine::inputsText() const {
  std::vector<std::string> named;
  for (const auto* list : fileLists_) named.insert(named.end(), list->begin(), list->end());
  for (const std::string* file : files_) named.push_back(*file);
  std::erase_if(named, [](const std::string& file) { return file.empty() || contains(file, "://"); });
  std::ranges::replace(named, std::string("-"), "standard input");
  return named.empty() ? "the input" : "what is in " + nameSome(named);
}

CLI::App& CommandLine::addCommand(const CommandHelp& help, std::function<Result<>()> action, CLI::App* parent) {
  CLI::App* command = (parent != nullptr ? parent : &app)->add_subcommand(help.name, help.summary)->group(help.group);
  command->footer("Example: " + help.example);
  actions_.emplace(command, std::move(action));
  return *command;
}

void CommandLine::addReadingFlags(CLI::App& command, bool takesSeveral) {
  addContextFlags(command, inputs.sources.kubeconfig, contexts, takesSeveral);
  addSourceFlags(command, inputs.sources);
  addSettingsFlags(command, inputs.settings);
}

void CommandLine::addAskingFlags(CLI::App& command) {
  addReadingFlags(command, true);
  addViaFlags(command, inputs.via);
}

void CommandLine::addOutputFlag(CLI::App& command, std::vector<std::string> formats) {
  formats.insert(formats.begin(), {"table", "json", "yaml", "csv", "markdown"});
  addFormatsFlag(command, formats);
}

void CommandLine::addFormatsFlag(CLI::App& command, const std::vector<std::string>& formats) {
  command.add_option("-o,--output", output, "The form of the output")
      ->type_name("FORMAT")
      ->check(CLI::IsMember(formats));
}

std::optional<Format> CommandLine::format() const {
  return viewFormats.contains(output) ? Format::Csv : api::parseFormat(output);
}

Presentation CommandLine::presentation() const {
  const bool hasColour = isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  const Format form = format().value_or(Format::Table);
  return {form,
          {output == "wide", output == "name", !omitsHeaders || form == Format::Markdown,
           hasColour && form == Format::Table}};
}

}  // namespace gpumuster::cmd
