#include "cmd/cli/view_flags.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace gpumuster::cmd {
namespace {

void append(std::string& list, const std::string& item) { list += (list.empty() ? "" : ",") + item; }

void addParameter(CLI::App& command, const api::Parameter& parameter, Labels& arguments) {
  using Type = api::Parameter::Type;
  std::string flag(parameter.name);
  std::ranges::replace(flag, '_', '-');
  const std::string names = fmt::format("{}{}--{}", parameter.shortFlag, parameter.shortFlag.empty() ? "" : ",", flag);
  const std::string description(parameter.description);
  const auto set = [&](const std::string& value) { arguments[std::string(parameter.name)] = value; };
  if (parameter.type == Type::Boolean) {
    command.add_flag_callback(names, [set] { set("true"); }, description);
    return;
  }
  if (parameter.type == Type::List) {
    const auto setAll = [set](const std::vector<std::string>& items) { set(join(items, ",")); };
    command
        .add_option_function<std::vector<std::string>>(parameter.isPositional ? "NAME" : names, setAll,
                                                       description + (parameter.isPositional ? "" : " (repeatable)"))
        ->type_name(parameter.isPositional ? "" : std::string(parameter.valueName))
        ->allow_extra_args(parameter.isPositional);
    return;
  }
  CLI::Option* option = command
                            .add_option_function<std::string>(
                                parameter.isPositional ? upperCase(parameter.name) : names, set, description)
                            ->type_name(parameter.isPositional          ? ""
                                        : parameter.type == Type::Count ? "NUMBER"
                                                                        : std::string(parameter.valueName))
                            ->default_str(std::string(parameter.fallback))
                            ->required(parameter.isRequired);
  if (!parameter.choices.empty())
    option->check(CLI::IsMember(std::vector<std::string>(parameter.choices.begin(), parameter.choices.end())));
}

}  // namespace

void addParameterFlags(CLI::App& command, const api::View& view, Labels& arguments) {
  for (const api::Parameter& parameter : view.parameters) {
    if (!parameter.isBody && !parameter.isOutputFormat) addParameter(command, parameter, arguments);
  }
}

void takeNamesFromFiles(const std::vector<std::string>& words, std::vector<std::string>& files, Labels& arguments) {
  std::erase_if(files, [&](const std::string& file) {
    const auto word = std::ranges::find(words, file);
    const std::filesystem::path path(file);
    const std::string extension = path.extension();
    const bool looksLikeFile =
        file == "-" || file.starts_with('/') || file.starts_with('.') ||
        isAmong(std::array{".json", ".yaml", ".yml", ".gz", ".txt", ".log", ".xml", ".tar", ".tgz", ".zip"}, extension);
    std::error_code error;
    const bool isName = word != words.end() && word != words.begin() && *std::prev(word) != "--from" &&
                        !looksLikeFile && !std::filesystem::exists(path, error);
    if (isName) append(arguments["name"], file);
    return isName;
  });
}

}  // namespace gpumuster::cmd
