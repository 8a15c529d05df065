#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/subprocess.h"
#include "kube/config.h"

namespace gpumuster::kube {

struct PluginCredential {
  std::string token;
  std::string certificatePem;
  std::string keyPem;
  std::optional<WallTime> expires;
};

/// From the ExecCredential that a plugin has printed.
Result<PluginCredential> decodeCredential(std::string_view output, const std::string& wantedVersion);

/// Runs the plugin, which may prompt if standard input is a terminal. Errors never quote its standard output.
Result<PluginCredential> runPlugin(const ExecPlugin& plugin, SubprocessRunner& runner, const std::stop_token& stop);

}  // namespace gpumuster::kube
