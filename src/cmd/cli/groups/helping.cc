#include "cmd/cli/groups/groups.h"
#include "cmd/cli/manual.h"
#include "cmd/cli/reference.h"
#include "cmd/common/process.h"

namespace gpumuster::cmd {

void addHelpingCommands(CommandLine& line) {
  auto& shell = line.keep<std::string>();
  line.addCommand({kLearn, "completion", "Print a shell's completion script", "gpumuster completion bash"},
                  [&] { return print(completionScript(line.app, shell)); })
      .add_option("SHELL", shell, "The shell")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  line.addCommand({kLearn, "man", "Print the manual page", "gpumuster man | man -l -"},
                  [&] { return print(manPage(line.app)); });
  // An empty group hides it.
  line.addCommand({"", "reference", "Print what scripts/generate makes the reference from", "gpumuster reference"},
                  [&] { return print(toJsonText(referenceOf(line.app), 2) + '\n'); });
}

}  // namespace gpumuster::cmd
