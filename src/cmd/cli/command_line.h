#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>

#include "cmd/cli/commands.h"
#include "cmd/cli/source_flags.h"
#include "cmd/cli/targets.h"

namespace gpumuster::cmd {

struct CommandHelp {
  const char* group;
  std::string name;
  std::string summary;
  std::string example;
};

/// Puts it before the example in the command's help.
void addNote(CLI::App& command, const std::string& note);

/// Holds the flags that commands have in common, and runs the command that was chosen.
class CommandLine {
 public:
  CommandLine();
  int run(int argc, char** argv);

  CLI::App& addCommand(const CommandHelp& help, std::function<Result<>()> action, CLI::App* parent = nullptr);
  /// The sources, and how their cards are named.
  void addReadingFlags(CLI::App& command, bool takesSeveral = false);
  /// For a command whose answer several clusters, or a server, can give.
  void addAskingFlags(CLI::App& command);
  /// With the usual formats and those.
  void addOutputFlag(CLI::App& command, std::vector<std::string> formats);
  void addFormatsFlag(CLI::App& command, const std::vector<std::string>& formats);

  /// A place for a command's own flags, which lasts as long as this does.
  template <class T>
  T& keep(T initial = {}) {
    return *static_cast<T*>(kept_.emplace_back(std::make_shared<T>(std::move(initial))).get());
  }
  /// What such a flag names is among the inputs that are blamed if memory runs out.
  void readsFiles(const std::vector<std::string>& flag) { fileLists_.push_back(&flag); }
  void readsFile(const std::string& flag) { files_.push_back(&flag); }

  /// The answer of a command that can say no becomes the exit status.
  template <class Answer>
  Result<> conclude(Result<Answer> answer) {
    answer_ = TRY(std::move(answer));
    return {};
  }

  [[nodiscard]] std::optional<api::Format> format() const;
  [[nodiscard]] Presentation presentation() const;

  CLI::App app{"Shows which GPUs a Kubernetes cluster has, who holds them, and whether they are well.", "gpumuster"};
  std::vector<std::string> words;
  Inputs inputs{.labels = {labels::kAllFamilies}};
  ContextFlags contexts;
  Targets targets;
  std::string output = "table";
  /// The output formats that are views' parameters.
  Names viewFormats;
  Labels arguments;
  bool omitsHeaders = false;
  std::string namespaceName;

 private:
  Result<> runAction(const CLI::App& command);
  [[nodiscard]] std::string inputsText() const;

  std::map<const CLI::App*, std::function<Result<>()>> actions_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<const std::vector<std::string>*> fileLists_{&inputs.sources.files};
  std::vector<const std::string*> files_;
  YesNo answer_ = true;
};

}  // namespace gpumuster::cmd
