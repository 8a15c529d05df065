#include "cmd/common/flags.h"

#include "base/text.h"
#include "cmd/common/process.h"
#include "model/labels.h"

namespace gpumuster::cmd {

void addDurationFlag(CLI::App& app, const std::string& name, Duration& value, const std::string& description,
                     Duration shortest) {
  const auto assign = [&value, name, shortest](const std::string& text) {
    value = valueOrThrow(name, parseDuration(text));
    if (value < shortest) throw CLI::ValidationError(name, "must be at least " + formatDuration(shortest));
  };
  app.add_option_function<std::string>(name, assign, description)
      ->type_name("DURATION")
      ->default_str(formatDuration(value));
}

CLI::Option* addAddressFlag(CLI::App& app, const std::string& name, net::Address& value,
                            const std::string& description) {
  const auto assign = [&value, name](const std::string& text) {
    value = valueOrThrow(name, net::parseListenAddress(text));
  };
  return app.add_option_function<std::string>(name, assign, description)
      ->type_name("HOST:PORT")
      ->default_str(value.host.empty() ? "" : value.text());
}

void addRepairLevelFlag(CLI::App& app, RepairLevel& level, const std::string& description) {
  const auto assign = [&level](const std::string& name) {
    level = named<RepairLevel>(kRepairLevels, name).value_or(level);
  };
  app.add_option_function<std::string>("--repair", assign, description)
      ->type_name("LEVEL")
      ->default_str("off")
      ->check(CLI::IsMember(std::vector<std::string>(kRepairLevels.begin(), kRepairLevels.end())));
}

void addClusterFlags(CLI::App& app, std::string& kubeconfig, std::string& context) {
  app.add_option("--kubeconfig", kubeconfig, "The cluster's kubeconfig (default: as kubectl)")->type_name("FILE");
  app.add_option("--context", context, "The context to use in it")->type_name("NAME");
}

void addNamespaceFlag(CLI::App& app, std::string& namespaceName) {
  app.add_option("-n,--namespace", namespaceName,
                 "Where Leases live (default: the pod's, else the context's, else default)")
      ->type_name("NAME")
      ->check(
          [](const std::string& name) { return isDnsSubdomain(name) ? "" : "'" + name + "' cannot name a namespace"; });
}

void addScanFlags(CLI::App& app, node::ScanOptions& options) {
  app.add_option("--host-root", options.root, "The directory that holds the machine's sys/, proc/, etc/ and dev/")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--nvml-library", options.nvml.library, "libnvidia-ml.so.1 (default: looked for under the host root)")
      ->type_name("FILE");
  app.add_option("--kubelet-dir", options.kubeletDirectory,
                 "The kubelet's directory on the machine, which holds pod-resources/")
      ->type_name("DIR")
      ->capture_default_str();
  addDurationFlag(app, "--nvml-timeout", options.nvml.timeout, "How long one call of NVML may take");
}

void addLimitFlags(CLI::App& app, health::Limits& limits) {
  app.add_option("--warn-temperature", limits.fallbackCelsius, "Where a card warns whose own limits are not known")
      ->type_name("CELSIUS")
      ->check([](const std::string& text) {
        const auto number = leadingNumber(text);
        return number >= 0 && number <= 200 ? "" : fmt::format("'{}' is not a number from 0 to 200", text);
      })
      ->capture_default_str();
  const auto add = [&](const char* name, std::vector<health::Expectation>& all, const char* unit, int most,
                       const char* description) {
    const auto take = [&all, name, most](const std::vector<std::string>& texts) {
      all.clear();
      for (const std::string& text : texts) {
        const auto one = health::parseExpectation(text, most);
        if (!one) throw CLI::ValidationError(name, one.error().message);
        all.push_back(*one);
      }
    };
    app.add_option_function<std::vector<std::string>>(name, take, description)
        ->type_name(fmt::format("[WHICH:]{}", unit))
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  add("--expect-gpus", limits.expectedCards, "N", 256,
      "A machine with GPUs fails if it has fewer. WHICH is a model or a node's LABEL=VALUE (repeatable)");
  add("--expect-ib-ports", limits.expectedPorts, "N", 256,
      "A machine with GPUs fails if it has fewer active InfiniBand ports");
  add("--expect-ib-rate", limits.expectedGigabits, "GBPS", 100'000, "A slower port does not count among those");
}

std::optional<int> parseFlags(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    std::string words = app.get_name();
    for (auto chosen = app.get_subcommands(); !chosen.empty(); chosen = chosen[0]->get_subcommands())
      words += ' ' + chosen[0]->get_name();
    return exitStatus(invalid("{}; see '{} --help'", error.what(), words));
  }
}

}  // namespace gpumuster::cmd
