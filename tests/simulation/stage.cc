#include "stage.h"

#include <cstdio>
#include <mutex>

namespace gpumuster::simulation {
namespace {

thread_local const Stage* current = nullptr;

}  // namespace

Stage::Stage(std::uint64_t seed, bool traces) : dice_(seed), traces_(traces) {
  static std::once_flag diverted;
  std::call_once(diverted, [] { log::divert([](log::Level, std::string_view line) { current->trace(line); }); });
  current = this;
}

void Stage::trace(std::string_view text) const {
  if (traces_)
    std::puts(fmt::format("{:8.3f} {}", static_cast<double>(scheduler_.elapsed().count()) / 1000, text).c_str());
}

void Stage::fail(const std::string& reason) {
  if (outcome_.failure.empty()) outcome_.failure = fmt::format("at {} ms: {}", scheduler_.elapsed().count(), reason);
}

void Stage::note(std::string_view fault) {
  ++outcome_.faults[std::string(fault)];
  trace(fmt::format("FAULT {}", fault));
}

Duration Stage::lasting(Duration shortest, Duration longest) {
  const Duration duration = dice_.between(shortest, longest);
  lastingUntil_ = std::max(lastingUntil_, scheduler_.elapsed() + duration + 1ms);
  return duration;
}

void Stage::crash() {
  note("a crash");
  anyProgram().process.kill();
}

void Stage::partition() {
  note("a partition");
  Link& link = anyProgram().link;
  link.partitionedUntil = scheduler_.elapsed() + lasting(1s, 70s);
}

void Stage::freeze() {
  const bool isSuspended = dice_.percent(50);
  note(isSuspended ? "a suspended machine" : "a frozen process");
  Process& process = anyProgram().process;
  process.freeze(lasting(1s, 70s), isSuspended);
}

void Stage::setClock() {
  note("a clock jump");
  Process& process = anyProgram().process;
  process.skew = dice_.between(-2h, 2h);
}

void Stage::stopServerFor(Duration duration) {
  server_.isDown = true;
  server_.restart();
  scheduler_.after(duration, [this] { server_.isDown = false; });
}

void Stage::restartServer() {
  note("a restart of the API server");
  stopServerFor(lasting(100ms, 40s));
}

void Stage::record(const Store::Change& change) {
  const std::string_view text = change.after ? std::string_view(change.after->text) : "is deleted";
  outcome_.digest = hashOf(outcome_.digest, scheduler_.elapsed().count(), text);
  if (traces_ && change.kind != kindOf<Heartbeat>())
    trace(fmt::format("{} {} {} {}", server_.isAnswering ? "WRITE" : "OTHER", kube::infoOf(change.kind).name,
                      change.key, text));
}

void Stage::chooseLinkFaults() {
  const auto sometimes = [&](std::size_t most) { return dice_.percent(40) ? 1 + dice_.below(most) : 0; };
  network_.faults = {sometimes(20), sometimes(30), sometimes(30), sometimes(10), sometimes(5),
                     sometimes(20), sometimes(10), sometimes(30), sometimes(50)};
}

}  // namespace gpumuster::simulation
