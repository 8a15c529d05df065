#pragma once

#include <list>

#include "akash/grpc/messages.h"
#include "akash/labels.h"
#include "api/metrics/ledger_scrape.h"
#include "cmd/node/publisher.h"
#include "controllers/writers.h"
#include "link.h"
#include "machine.h"

// The two programs, of their real parts, without their sockets and their reading of files.
namespace gpumuster::simulation {

struct Program {
  explicit Program(Network& network) : process(network.scheduler), link(network, process) {}
  Program(const Program&) = delete;
  virtual ~Program() = default;

  Process process;
  Link link;
};

/// What a controller serves, through the caches that it keeps between requests.
class Outputs {
 public:
  /// The metrics and Akash's message.
  std::string of(const Shared<Fleet>& fleet, const Shared<akash::Settings>& settings, WallTime now);

 private:
  ledger::LedgerCache ledgerCache_;
  api::LedgerScrape scrape_{{}, 1};
  akash::ClusterEncoder encoder_;
};

class Controller final : public Program {
 public:
  /// All failed cards are withheld, and their nodes tainted.
  static constexpr std::int64_t kWithheldPercent = 100;

  Controller(Network& network, const akash::LabelSettings& settings, bool taints,
             const controllers::RepairOptions& repair = {});
  ~Controller() override { process.reap(); }

  [[nodiscard]] bool isLeader() const { return !process.isKilled() && writers_.isLeader(); }
  /// Fails while it is not ready.
  Result<std::string> outputs();

 private:
  const akash::LabelSettings& settings_;
  log::Problems problems_;
  cluster::LiveFleet fleet_;
  cluster::ClusterWatch watch_;
  controllers::Writers writers_;
  Outputs outputs_;
};

class Daemon final : public Program {
 public:
  Daemon(Network& network, const std::string& node, const Machine& machine);
  ~Daemon() override { process.reap(); }

  /// As the kernel's events do.
  void noticeChange() { changed_.notify(); }

 private:
  Wakeup changed_;
  Wakeup work_;
  node::HealthWatcher health_;
  cmd::Publisher publisher_;
  kube::Watcher watcher_;
};

}  // namespace gpumuster::simulation
