#include "cmd/cli/label_flags.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.h"

namespace gpumuster::cmd {

CLI::Option* addFamiliesFlag(CLI::App& command, labels::Families& families) {
  const auto assign = [&families](const std::vector<std::string>& names) {
    families = {isAmong(names, "akash"), isAmong(names, "nfd"), isAmong(names, "gfd"), isAmong(names, "amd")};
  };
  return command
      .add_option_function<std::vector<std::string>>("--labels", assign, "The families of labels, separated by commas")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"akash", "nfd", "gfd", "amd"}));
}

void addNfdConfigFlag(CLI::App& command, Inputs& inputs) {
  command.add_option("--nfd-config", inputs.settings.nfdConfigs, "An nfd-worker.conf or nfd-master.conf (repeatable)")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void addNfdInstanceFlag(CLI::App& command, std::string& instance) {
  command.add_option("--nfd-instance", instance, "The -instance of the nfd-master that is replaced")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        return isDnsSubdomain(name) ? "" : "'" + name + "' cannot begin an annotation's name";
      });
}

void addLabelFlags(CLI::App& command, Inputs& inputs) {
  labels::Options& options = inputs.labels;
  addNfdConfigFlag(command, inputs);
  addNfdInstanceFlag(command, options.nfdInstance);
  command.add_flag("--enable-taints", options.enableTaints, "Let NodeFeatureRules taint nodes, as enableTaints does");
  command
      .add_option("--mig-strategy", options.migStrategy,
                  "The device plugin's (default: as the ClusterPolicy or its file says, else none)")
      ->type_name("NAME")
      ->check(CLI::IsMember({"none", "single", "mixed"}));
  const auto assign = [&options](const std::string& text) {
    const auto [namespaceName, rest] = cut(text, "/");
    const auto [name, file] = cut(rest, ":");
    if (!isDnsSubdomain(namespaceName) || !isDnsSubdomain(name))
      throw CLI::ValidationError("--device-plugin-configmap", "expected NAMESPACE/NAME");
    options.pluginConfigMap = {std::string(namespaceName), std::string(name)};
    options.pluginDefaultConfig = file;
  };
  command
      .add_option_function<std::string>(
          "--device-plugin-configmap", assign,
          "The device plugin's ConfigMap, and the key for nodes that choose none (default: the ClusterPolicy's)")
      ->type_name("NAMESPACE/NAME[:KEY]");
}

}  // namespace gpumuster::cmd
