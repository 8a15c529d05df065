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

void addDurationFlag(CLI::App& app, const std::string& name, Duration& value, const std::string& description,
                     Duration shortest = 1ms);
CLI::Option* addAddressFlag(CLI::App& app, const std::string& name, net::Address& value,
                            const std::string& description);
void addClusterFlags(CLI::App& app, std::string& kubeconfig, std::string& context);
void addNamespaceFlag(CLI::App& app, std::string& namespaceName);
void addScanFlags(CLI::App& app, node::ScanOptions& options);
void addLimitFlags(CLI::App& app, health::Limits& limits);

/// The exit status if the program should end here: after --help, --version or bad usage.
std::optional<int> parseFlags(CLI::App& app, int argc, char** argv);

}  // namespace gpumuster::cmd
