#include "apps/node/publisher.h"

#include <algorithm>

#include "base/text.h"
#include "health/diagnosis.h"
#include "health/reading_metrics.h"
#include "kube/decode.h"
#include "kube/writes.h"

namespace gpumuster::apps {
namespace {

constexpr Duration kLongestBackoff = 30s;
// Writes that are further apart are no fight.
constexpr Duration kPeace = 2 * kLongestBackoff;

bool isStored(const NodeReport& report, const Shared<StoredReport>& stored, const Node& node) {
  return stored && stored->report && *stored->report == report &&
         std::ranges::find(stored->ownerUids, node.uid) != stored->ownerUids.end();
}

void logNewFaults(const NodeReport& before, const NodeReport& report) {
  if (!report.health) return;
  for (const Fault& fault : report.health->diagnosis.faults) {
    const auto isSame = [&](const Fault& one) {
      return health::isSameCause(one, fault) && one.severity >= fault.severity;
    };
    if (before.health && std::ranges::any_of(before.health->diagnosis.faults, isSame)) continue;
    log::write(
        fault.severity == Severity::Info ? log::Level::Info : log::Level::Warning,
        fmt::format("{}{}{}; {}", fault.card.name(), fault.card.empty() ? "" : ": ", fault.summary, fault.action));
  }
}

}  // namespace

Publisher::Publisher(kube::Api& api, const Clock& clock, PublisherOptions options, std::function<void()> wake,
                     std::uint64_t seed, host::HealthKeeper* health)
    : api_(api),
      clock_(clock),
      options_(std::move(options)),
      wake_(std::move(wake)),
      health_(health),
      retryBackoff_(200ms, std::clamp<Duration>(options_.interval, 1s, kLongestBackoff), seed),
      rewriteBackoff_(50ms, kLongestBackoff, seed + 1) {}

void Publisher::update(const std::function<void(Inputs&)>& change) {
  {
    const std::scoped_lock lock(mutex_);
    change(inputs_);
  }
  wake_();
}

void Publisher::observe(const host::Observation& observation) {
  update([&](Inputs& inputs) {
    inputs.observation = observation;
    ++inputs.observations;
  });
}

void Publisher::replace(ObjectKind kind, const std::vector<Object>& objects) {
  if (objects.empty()) return erase(kind, options_.nodeName);
  put(objects.front());
}

void Publisher::put(const Object& object) {
  update([&](Inputs& inputs) {
    if (const auto* node = std::get_if<Shared<Node>>(&object)) inputs.node = *node;
    if (const auto* stored = std::get_if<Shared<StoredReport>>(&object)) {
      inputs.stored = *stored;
      ++inputs.storedEvents;
    }
  });
}

void Publisher::erase(ObjectKind kind, const std::string& /*key*/) {
  put(kind == ObjectKind::Node ? Object(Shared<Node>()) : Object(Shared<StoredReport>()));
}

void Publisher::confirm(ObjectKind kind) {
  problems_.clear(kube::Collection::of(kind).plural(), "the API server is answering again");
}

void Publisher::fail(ObjectKind kind, const Error& error) {
  problems_.raise(kube::Collection::of(kind).plural(), error.message);
  update([&](Inputs&) { lastFailure_ = error.message; });
}

std::optional<bool> Publisher::isPaused() const {
  const std::scoped_lock lock(mutex_);
  if (!inputs_.node && lastFailure_.empty()) return std::nullopt;
  return inputs_.node && *inputs_.node && !health::maintenanceOf(**inputs_.node).empty();
}

void Publisher::writeMetrics(bool asDcgm, MetricsText& text) const {
  const std::scoped_lock lock(mutex_);
  if (inputs_.observation)
    health::writeReadingMetrics(options_.nodeName, known_.value_or(NodeReport()), inputs_.observation->samples(),
                                asDcgm, text);
}

Result<> Publisher::readiness() const {
  const std::scoped_lock lock(mutex_);
  if (blind_) return unavailable("nothing can be read about this machine; check --host-root");
  if (lastBeat_ && clock_.now() - *lastBeat_ <= validFor()) return {};
  return unavailable("the report is not published{}{}", lastFailure_.empty() ? " yet" : ": ", lastFailure_);
}

void Publisher::logProblems(const NodeReport& report) {
  for (const std::string section : {"cpu", "memory", "pci", "nvml", "amdgpu", "kubelet", "features"}) {
    if (const SectionProblem* problem = report.problemWith(section)) {
      problems_.raise(section, fmt::format("{}: {}", section, problem->reason));
    } else {
      problems_.clear(section, section + " can be read again");
    }
  }
  const auto warnings = report.features ? report.features->warnings : std::vector<std::string>();
  for (const auto& warning : warnings) {
    if (!isAmong(loggedWarnings_, warning)) log::warning("{}", warning);
  }
  loggedWarnings_ = warnings;
}

Result<> Publisher::writeReport(const Inputs& inputs, const Node& node, const NodeReport& report,
                                const std::stop_token& stop) {
  const auto reply = api_.call(kube::applyReport(node, report), stop);
  if (!reply) return kube::Collection::of(ObjectKind::Report).explain(reply.error());
  if (const auto stored = kube::decodeObject(ObjectKind::Report, *reply))
    receipt_ = {std::get<Shared<StoredReport>>(*stored), inputs.storedEvents};

  // Writing the same content over and over means a fight, as with a second daemon that has this node's name.
  const Instant now = clock_.now();
  if (report != lastWritten_ || now - lastWrittenAt_ > kPeace) rewriteBackoff_.reset();
  rewriteAt_ = now + rewriteBackoff_.next();
  if (rewriteAt_ - now > 2s) {
    problems_.raise("rewrite",
                    "the NodeReport keeps being changed or deleted; look for a second daemon with this --node-name, "
                    "and update the CRD");
  } else {
    problems_.clear("rewrite");
    const auto isGpu = [](const PciDevice& device) { return device.role == PciRole::Gpu; };
    log::info("published the report of {}: {}", node.name,
              report.pci ? counted(std::ranges::count_if(report.pci->devices, isGpu), "GPU") : "GPUs unknown");
  }
  lastWritten_ = report;
  lastWrittenAt_ = now;
  return {};
}

NodeReport Publisher::derive(const Inputs& inputs, const NodeState& state) {
  // After a restart, what cannot be read now is last known from the stored report.
  const NodeReport previous = known_.value_or(state.report() != nullptr ? *state.report() : NodeReport());
  const host::Observation& observation = inputs.observation.value();
  NodeReport report = host::updateReport(previous, observation, clock_.wallTime());
  if (health_ != nullptr)
    report.health = health_->assess(previous, report, observation.look, *state.node, clock_.wallTime());
  logNewFaults(previous, report);
  const std::scoped_lock lock(mutex_);
  return known_.emplace(std::move(report));
}

Result<> Publisher::publish(const Inputs& inputs, const Node& node, const std::stop_token& stop) {
  const NodeState state{inputs.node.value_or(nullptr), inputs.stored.value_or(nullptr)};
  const NodeReport report = derive(inputs, state);
  logProblems(report);

  if (!isStored(report, state.stored, node)) {
    if (report == lastWritten_ && clock_.now() < rewriteAt_) return {};
    TRY(writeReport(inputs, node, report, stop));
  }
  if (beatsFor_ == inputs.observations) return {};

  const std::string namespaceName =
      options_.namespaceName.empty() ? TRY(api_.defaultNamespace()) : options_.namespaceName;
  if (const auto beat = api_.call(kube::applyHeartbeat(node, namespaceName, clock_.wallTime(), validFor()), stop);
      !beat) {
    return beat.error().kind == ErrorKind::NotFound ? beat.error().withAdvice("create it, or pass another --namespace")
                                                    : beat.error();
  }
  beatsFor_ = inputs.observations;
  const std::scoped_lock lock(mutex_);
  lastBeat_ = clock_.now();
  blind_ = !report.cpu && !report.memory && !report.pci && !report.nvml;
  return {};
}

Duration Publisher::step(const std::stop_token& stop) {
  const Instant started = clock_.now();
  if (started < retryAt_) return retryAt_ - started;
  std::unique_lock lock(mutex_);
  Inputs inputs = inputs_;
  lock.unlock();
  if (receipt_ && (receipt_->storedEvents != inputs.storedEvents || started - lastWrittenAt_ > kPeace))
    receipt_.reset();
  if (receipt_) inputs.stored = receipt_->stored;
  if (!inputs.observation || !inputs.node || !inputs.stored) return kUntilWoken;

  const Shared<Node>& node = *inputs.node;
  const auto outcome = node ? publish(inputs, *node, stop)
                            : unavailable("there is no Node named {}; waiting for it to join, else check --node-name",
                                          options_.nodeName);
  if (stop.stop_requested()) return 0ms;
  if (outcome) {
    problems_.clear("publish", "the report can be published again");
    retryBackoff_.reset();
    // Come back in case a rewrite was held, or the server did not keep what was written.
    return started < rewriteAt_ ? rewriteAt_ - clock_.now() : kUntilWoken;
  }
  problems_.raise("publish", outcome.error().message);
  lock.lock();
  lastFailure_ = outcome.error().message;
  if (!node) return kUntilWoken;
  retryAt_ = clock_.now() + retryBackoff_.after(outcome.error());
  return retryAt_ - clock_.now();
}

}  // namespace gpumuster::apps
