#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <optional>
#include <string>

#include "net/url.h"
#include "node/scanner.h"

// The flags that both programs have.
namespace gpumuster::cmd {

/// For a flag's callback, where an error is bad usage.
template <class T>
T valueOrThrow(const std::string& flag, Result<T> parsed) {
  if (!parsed) throw CLI::ValidationError(flag, parsed.error().message);
  return std::move(*parsed);
}

void addDurationFlag(CLI::App& app, const std::string& name, Duration& value, const std::string& description,
                     Duration shortest = 1ms);
CLI::Option* addAddressFlag(CLI::App& app, const std::string& name, net::Address& value,
                            const std::string& description);
void addClusterFlags(CLI::App& app, std::string& kubeconfig, std::string& context);
void addNamespaceFlag(CLI::App& app, std::string& namespaceName);
void addScanFlags(CLI::App& app, node::ScanOptions& options);
void addRepairLevelFlag(CLI::App& app, RepairLevel& level, const std::string& description);
void addLimitFlags(CLI::App& app, health::Limits& limits);

/// The exit status if the program should end here: after --help, --version or bad usage.
std::optional<int> parseFlags(CLI::App& app, int argc, char** argv);

}  // namespace gpumuster::cmd
