#include "link.h"

namespace gpumuster::simulation {
namespace {

Error connectionReset() { return unavailable("the connection was closed"); }

}  // namespace

bool Link::befalls(std::size_t chance, std::string_view fault) {
  const bool does = network_.dice.percent(chance);
  if (does) network_.note(fault);
  return does;
}

Error Link::timeOut(Instant deadline) {
  process_.wait(deadline - process_.now());
  return unavailable("no answer in time");
}

Result<std::string> Link::call(const kube::Call& call, const std::stop_token& /*stop*/) {
  const Instant deadline = process_.now() + call.timeout;
  auto reply = exchange(call, deadline);
  if (process_.now() > deadline) return timeOut(deadline);
  return reply;
}

Result<std::string> Link::exchange(const kube::Call& call, Instant deadline) {
  process_.wait(network_.dice.between(1ms, 30ms));
  if (process_.isKilled() || isPartitioned()) return timeOut(deadline);
  if (network_.server.isDown || befalls(network_.faults.refused, "a refused connection")) return connectionReset();
  if (befalls(network_.faults.throttled, "429"))
    return Error{ErrorKind::Throttled, "429", std::chrono::seconds(network_.dice.below(5))};

  const Target target = Target::of(call.path);
  if (call.method != "GET") return write(target, call, deadline);
  if (!target.name.empty()) return network_.server.answer(target, call);
  if (!target.query.contains("watch") || !target.kind) return list(target, call);

  Wakeup changed;
  network_.store.watches[*target.kind].insert(&changed);
  const auto watched = watch(target, call, deadline, changed);
  network_.store.watches[*target.kind].erase(&changed);
  return watched ? Result<std::string>("") : watched.error();
}

Result<std::string> Link::write(const Target& target, const kube::Call& call, Instant deadline) {
  if (const auto found = network_.refusals.find(target.name);
      target.kind == kindOf<Node>() && found != network_.refusals.end()) {
    const Refusal answer = found->second;
    network_.note("a refused write");
    process_.wait(answer.after);
    return refusal(answer.code);
  }
  if (befalls(network_.faults.late, "a write that arrives late")) {
    network_.scheduler.after(network_.dice.between(1s, 20s),
                             [&server = network_.server, restarts = network_.server.restarts(), target, call] {
                               if (server.restarts() == restarts) std::ignore = server.answer(target, call);
                             });
    return timeOut(deadline);
  }
  if (befalls(network_.faults.crash, "a crash between writes")) {
    process_.kill();
    if (network_.dice.percent(50)) return connectionReset();
  }
  auto reply = network_.server.answer(target, call);
  process_.wait(network_.dice.between(1ms, 30ms));
  if (befalls(network_.faults.answerLost, "a lost answer")) return connectionReset();
  return reply;
}

Result<std::string> Link::list(const Target& target, const kube::Call& call) {
  if (target.query.contains("continue") && befalls(network_.faults.expired, "410 in the middle of a list"))
    return refusal(410);
  const std::uint64_t cacheLag = network_.dice.percent(network_.faults.lagging) ? network_.dice.below(20) : 0;
  std::string page = TRY(network_.server.list(target, 1 + network_.dice.below(4), cacheLag));
  if (!call.receiver) return page;
  // The other kinds' lists are then complete long before this one.
  if (befalls(network_.faults.lagging / 2, "a slow list")) process_.wait(network_.dice.between(1s, 20s));
  if (process_.isKilled()) return connectionReset();
  TRY(deliver(page, call));
  return std::string();
}

Result<> Link::deliver(std::string_view text, const kube::Call& call) {
  const std::size_t middle = network_.dice.below(text.size());
  TRY(call.receiver(text.substr(0, middle)));
  if (befalls(network_.faults.cut, "a cut connection")) return connectionReset();
  return call.receiver(text.substr(middle));
}

Result<> Link::watch(const Target& target, const kube::Call& call, Instant deadline, Wakeup& changed) {
  const std::uint64_t restarts = network_.server.restarts();
  const Duration ends = network_.scheduler.elapsed() + std::chrono::seconds(target.number("timeoutSeconds"));
  for (std::uint64_t version = target.number("resourceVersion");;) {
    if (befalls(network_.faults.lagging, "a lagging watch")) process_.wait(network_.dice.between(100ms, 5s));
    if (process_.isKilled() || process_.now() > deadline || isPartitioned() ||
        befalls(network_.faults.dropped, "a dropped watch"))
      return timeOut(deadline);
    if (network_.server.restarts() != restarts) return connectionReset();
    const bool isOver = network_.scheduler.elapsed() >= ends;
    std::string events = network_.server.events(target, version);
    if (isOver)
      events += fmt::format(R"({{"type":"BOOKMARK","object":{{"metadata":{{"resourceVersion":"{}"}}}}}})", version);
    if (!events.empty()) TRY(deliver(events, call));
    if (isOver) return {};
    process_.wait(ends - network_.scheduler.elapsed(), &changed);
  }
}

}  // namespace gpumuster::simulation
