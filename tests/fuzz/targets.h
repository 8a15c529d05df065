#pragma once

#include <array>
#include <string_view>

// Each target takes any bytes, and throws if something that must always hold does not. None runs a program, opens a
// connection or reads a path that its input names. Where one has several parsers, the first line chooses among them.
namespace gpumuster::fuzz {

/// Lines of "OBJECT KEY=VALUE", which set the annotations and labels of a small fleet; then its ledger and all views.
void annotations(std::string_view bytes);
/// What the API server, a command in a pod and Prometheus answer.
void answers(std::string_view bytes);
/// Another tool's output, then its diagnosis as a report holds it and as the views show it.
void captures(std::string_view bytes);
/// All that a tenant's file reaches: both dialects, the JSON forms, the fit and the rendering.
void deployments(std::string_view bytes);
/// JSON, YAML, gzip, base64, UTF-16, quantities, times, CEL and Go templates.
void documents(std::string_view bytes);
/// The files of a made-up machine, and the report that comes of them.
void machine(std::string_view bytes);
/// URLs, addresses, proxies' handshakes, HTTP replies and requests, and MCP messages.
void network(std::string_view bytes);
/// A saved file or a snapshot, then all views and labels of its fleet.
void objects(std::string_view bytes);
/// The API server's lists, events and refusals in protobuf, and the Pods and Nodes that come of them.
void protobuf(std::string_view bytes);
/// A NodeReport, the kubelet's reply, and what the NVML child prints.
void reports(std::string_view bytes);
/// What decides a node's labels: rules, NFD's and the device plugin's configuration, and the records of ownership.
void rules(std::string_view bytes);
/// A kubeconfig, a plugin's credential, a catalog, Akash's configuration, a selector or a feature file.
void settings(std::string_view bytes);

struct Target {
  /// Also that of its folder of seeds.
  std::string_view name;
  void (*run)(std::string_view);
};

constexpr auto kTargets = std::to_array<Target>({
    {"annotations", annotations},
    {"answers", answers},
    {"captures", captures},
    {"deployments", deployments},
    {"documents", documents},
    {"machine", machine},
    {"network", network},
    {"objects", objects},
    {"protobuf", protobuf},
    {"reports", reports},
    {"rules", rules},
    {"settings", settings},
});

}  // namespace gpumuster::fuzz
