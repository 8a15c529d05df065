#include "cmd/cli/deployment_flags.h"

#include "base/text.h"

namespace gpumuster::cmd {
namespace {

std::string unlessDnsName(const std::string& name) {
  return isDnsSubdomain(name) ? "" : "'" + name + "' is not a DNS name in lower case";
}

}  // namespace

void addDeploymentFlags(CLI::App& command, DeploymentFlags& flags, const std::string& fileDescription) {
  command.add_option("FILE", flags.file, fileDescription + ", or - for standard input")->required()->type_name("");
  const auto setDialect = [&flags](const std::string& name) {
    flags.reading.dialect = name == "ts" ? sdl::Dialect::Ts : sdl::Dialect::Go;
  };
  command.add_option_function<std::string>("--dialect", setDialect, "Which of Akash's two parsers to follow")
      ->type_name("NAME")
      ->check(CLI::IsMember({"go", "ts"}))
      ->default_str("go");
  command.add_flag("--strict", flags.reading.strict, "Refuse all that the Go parser refuses, such as the size 4GB");
  command.add_option("--groups", flags.groupsFile, "For a manifest: its groups as JSON, which it must match")
      ->type_name("FILE");
}

void addPlacingFlags(CLI::App& command, DeploymentFlags& flags) {
  constexpr std::int64_t kMaxBudget = 1'000'000'000'000;
  command.add_option("--group", flags.group, "Only this one of the SDL's placements")->type_name("NAME");
  command
      .add_option("--budget", flags.request.budget,
                  "How many steps the search may take before it answers \"undecided\"")
      ->type_name("STEPS")
      ->check(CLI::Range(std::int64_t{1}, kMaxBudget).description(""))
      ->capture_default_str();
}

void addRenderFlags(CLI::App& command, sdl::RenderOptions& options) {
  command
      .add_option("-n,--namespace", options.namespaceName,
                  "The namespace to make (default: akash- and the start of the manifest's hash)")
      ->type_name("NAME")
      ->check([](const std::string& name) {
        return isDnsSubdomain(name) && name.size() <= kMaxLabelLength && !contains(name, ".")
                   ? ""
                   : "'" + name + "' cannot name a namespace";
      });
  command.add_option("--runtime-class", options.runtimeClass, "The RuntimeClass of NVIDIA pods, or none")
      ->type_name("NAME")
      ->check(unlessDnsName)
      ->capture_default_str();
  command.add_option("--ingress-class", options.ingressClass, "The IngressClass (default: the cluster's)")
      ->type_name("NAME")
      ->check(unlessDnsName);
  command.add_option("--ingress-domain", options.ingressDomain, "HTTP services get the host SERVICE-NAMESPACE.DOMAIN")
      ->type_name("DOMAIN")
      ->check(unlessDnsName)
      ->capture_default_str();
  command
      .add_option_function<std::string>(
          "--steer", [&options](const std::string& how) { options.onlyPrefer = how == "prefer"; },
          "With a source: whether pods must go to the nodes that were found")
      ->type_name("HOW")
      ->check(CLI::IsMember({"require", "prefer"}))
      ->default_str("require");
}

}  // namespace gpumuster::cmd
