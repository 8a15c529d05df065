#include "programs.h"

namespace gpumuster::simulation {
namespace {

constexpr Duration kMaxSilence = 1min;
constexpr Duration kScanInterval = 10s;

controllers::WriterOptions writerOptions(Dice& dice, bool taints, const controllers::RepairOptions& repair) {
  return {{true, taints, Controller::kWithheldPercent},
          {"default", controllers::kLeaderLease, fmt::format("{:08x}", dice.any() >> 32)},
          nullptr,
          repair};
}

}  // namespace

std::string Outputs::of(const Shared<Fleet>& fleet, const Shared<akash::Settings>& settings, WallTime now) {
  const net::Stream metrics = scrape_.of(*ledgerCache_.of(fleet, {settings, &settings->catalog}), now);
  std::string text;
  while (text.size() < metrics.bytes) metrics.appendNext(text);
  return text + *encoder_.encode(fleet, settings);
}

Controller::Controller(Network& network, const akash::LabelSettings& settings, bool taints,
                       const controllers::RepairOptions& repair)
    : Program(network),
      settings_(settings),
      fleet_(process, kMaxSilence, problems_, kWithheldPercent),
      watch_(link, process, fleet_, kMaxSilence, network.dice.any()),
      writers_{link,
               process,
               watch_,
               [&settings] { return settings; },
               problems_,
               writerOptions(network.dice, taints, repair),
               network.dice.any()} {
  watch_.start(process);
  writers_.start(process);
  process.start([this](const std::stop_token&) {
    std::ignore = outputs();
    return 30s;
  });
}

Result<std::string> Controller::outputs() {
  TRY(fleet_.readiness());
  return outputs_.of(fleet_.fleet(), settings_.akash(), link.serverTime(process));
}

Daemon::Daemon(Network& network, const std::string& node, const Machine& machine)
    : Program(network),
      health_(node::HostRoot("/nonexistent"), {}, [] {}),
      publisher_(
          link, process, {node, "", kScanInterval}, [this] { work_.notify(); }, network.dice.any(), &health_),
      watcher_(link, process, kube::Collection::named(kindOf<Node>(), node), publisher_,
               cmd::PublisherOptions{.interval = kScanInterval}.longestWatch(), network.dice.any()) {
  process.start(watcher_);
  process.start(publisher_, &work_);
  const auto scan = [this, &machine](const std::stop_token&) {
    node::Observation observation = machine.observe();
    observation.localSample.nvmlAt = process.wallTime();
    publisher_.observe(observation);
    return kScanInterval;
  };
  process.start(scan, &changed_);
}

}  // namespace gpumuster::simulation
