#pragma once

#include <optional>
#include <string_view>

#include "model/report.h"

// Whatever can hang or is heavy runs in a short-lived copy of the program, which prints reports' `spec`s, one a line.
namespace gpumuster::node {

/// It takes LIBRARY and DEVICES.
constexpr std::string_view kNvmlChildArgument = "--internal-nvml-child";
/// It takes those, STEP and LENGTH, and prints polls instead.
constexpr std::string_view kUseChildArgument = "--internal-use-child";
/// It takes SOCKET.
constexpr std::string_view kKubeletChildArgument = "--internal-kubelet-child";

/// It takes what execOnHost() does, and becomes that command.
constexpr std::string_view kHostChildArgument = "--internal-host-child";

/// Call this first in main(). If the process was started as such a child, it does that work and gives the exit status.
std::optional<int> runIfChild(int argc, char** argv);

void printToParent(const NodeReport& report);

}  // namespace gpumuster::node
