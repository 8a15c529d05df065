#pragma once

#include <stdexcept>
#include <string_view>

// Each takes any bytes, and throws if something that must always hold does not.
namespace gpumuster::fuzz {

/// All that a tenant's file reaches: both dialects, the JSON forms, the fit and the rendering.
void deployments(std::string_view bytes);
/// Lines of "OBJECT KEY=VALUE", which set the annotations and labels of a small fleet; then its ledger and all views.
void annotations(std::string_view bytes);
/// The kubelet's reply.
void podResources(std::string_view bytes);
/// Another tool's output, then its diagnosis as a report holds it and as the views show it. The last is for exporters,
/// rocm-smi and ibstat.
void kernelLog(std::string_view bytes);
void nvidiaSmi(std::string_view bytes);
void exporters(std::string_view bytes);
/// One JSON-RPC message.
void mcpMessage(std::string_view bytes);

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

}  // namespace gpumuster::fuzz
