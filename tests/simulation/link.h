#pragma once

#include "api_server.h"
#include "scheduler.h"

namespace gpumuster::simulation {

/// How often each thing goes wrong, in percent of the requests or of a watch's deliveries that it can befall.
struct LinkFaults {
  std::size_t refused = 0;
  std::size_t throttled = 0;
  /// The write is made, and its answer never comes.
  std::size_t answerLost = 0;
  /// The write is made long after its sender has given up.
  std::size_t late = 0;
  /// Just before a write, or just after.
  std::size_t crash = 0;
  /// At any byte.
  std::size_t cut = 0;
  /// The watch stays open, and carries nothing more.
  std::size_t dropped = 0;
  std::size_t lagging = 0;
  /// Between two pages.
  std::size_t expired = 0;
};

/// An admission webhook's answer to every write of one Node.
struct Refusal {
  int code = 403;
  Duration after{0};
};

/// What all programs of a run share.
struct Network {
  Dice& dice;
  Scheduler& scheduler;
  Store& store;
  ApiServer& server;
  LinkFaults faults;
  /// Told of each fault, by a name for its kind.
  std::function<void(std::string_view)> note;
  /// By node.
  std::map<std::string, Refusal> refusals;
};

/// One process's way to the API server.
class Link final : public kube::Api {
 public:
  Link(Network& network, Process& process) : network_(network), process_(process) {}

  Result<std::string> call(const kube::Call& call, const std::stop_token& stop) override;
  Result<std::string> defaultNamespace() override { return std::string("default"); }
  [[nodiscard]] Duration clockOffset() const override { return -process_.skew; }

  /// Nothing gets through until the scheduler's time has reached it.
  Duration partitionedUntil{0};

 private:
  bool befalls(std::size_t chance, std::string_view fault);
  [[nodiscard]] bool isPartitioned() const { return network_.scheduler.elapsed() < partitionedUntil; }
  Error timeOut(Instant deadline);
  Result<std::string> exchange(const kube::Call& call, Instant deadline);
  Result<std::string> write(const Target& target, const kube::Call& call, Instant deadline);
  Result<std::string> list(const Target& target, const kube::Call& call);
  Result<> watch(const Target& target, const kube::Call& call, Instant deadline, Wakeup& changed);
  Result<> deliver(std::string_view text, const kube::Call& call);

  Network& network_;
  Process& process_;
};

}  // namespace gpumuster::simulation
