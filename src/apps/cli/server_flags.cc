#include "apps/cli/server_flags.h"

#include "apps/common/flags.h"
#include "base/text.h"

namespace gpumuster::apps {
namespace {

void addCompatFlag(CLI::App& command, serve::CompatMetrics& compat) {
  const auto assign = [&compat](const std::vector<std::string>& names) {
    compat = {isAmong(names, "volcano"), isAmong(names, "hami"), isAmong(names, "hami-legacy"), isAmong(names, "dcgm")};
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--compat-metrics", assign,
          "Also export the accounts, and this machine's readings, under these tools' metric names")
      ->type_name("LIST")
      ->delimiter(',')
      ->check(CLI::IsMember({"volcano", "hami", "hami-legacy", "dcgm"}));
}

}  // namespace

void addServerFlags(CLI::App& command, ServerOptions& server, sources::SettingsOptions& settings) {
  addDurationFlag(command, "--catalog-refresh", settings.catalogRefresh, "How often to download a catalog's URL again",
                  1s);
  addAddressFlag(command, "--http-address", server.httpAddress, "Where to serve HTTP");
  addAddressFlag(command, "--grpc-address", server.grpcAddress, "Where to serve Akash's gRPC");
  addDurationFlag(command, "--max-api-silence", server.timing.maxApiSilence,
                  "Stop serving the inventory and the accounts after this long without the API server", 3s);
  addDurationFlag(command, "--akash-resend", server.akashResend,
                  "How often streams get the inventory when nothing changes", 100ms);
  addDurationFlag(command, "--ceph-refresh", server.cephRefresh,
                  "How often to ask Ceph for its usage when nothing changes", 100ms);
  addDurationFlag(command, "--prometheus-interval", server.timing.prometheusInterval, "How often to ask --prometheus",
                  100ms);
  addCompatFlag(command, server.compat);
  addNamespaceFlag(command, server.namespaceName);
}

}  // namespace gpumuster::apps
