#include "cmd/node/publisher.h"

#include <algorithm>

#include "base/text.h"
#include "health/checks/maintenance.h"
#include "health/coverage.h"
#include "health/diagnosis.h"
#include "health/reading_metrics.h"
#include "kube/decode.h"
#include "kube/writes.h"

namespace gpumuster::cmd {
namespace {

constexpr Duration kLongestBackoff = 30s;
// Writes that are further apart are no fight.
constexpr Duration kPeace = 2 * kLongestBackoff;
// A daemon may not watch its report, since that would let it watch every node's.
constexpr Duration kRereadAfter = 30s;

bool isStored(const NodeReport& report, const Shared<StoredReport>& stored, const Node& node) {
  return stored && stored->report && *stored->report == report &&
         std::ranges::find(stored->ownerUids, node.uid) != stored->ownerUids.end();
}

void logNewFaults(const NodeReport& before, const NodeReport& report) {
  if (!report.health) return;
  for (const Finding& finding : report.health->diagnosis.findings) {
    const auto isSame = [&](const Finding& one) {
      return health::isSameCause(one, finding) && one.severity >= finding.severity;
    };
    if (before.health && std::ranges::any_of(before.health->diagnosis.findings, isSame)) continue;
    log::write(finding.severity == Severity::Info ? log::Level::Info : log::Level::Warning,
               fmt::format("{}{}{}; {}", finding.card.name(), finding.card.empty() ? "" : ": ", finding.summary,
                           finding.action));
  }
}

}  // namespace

Publisher::Publisher(kube::Api& api, const Clock& clock, PublisherOptions options, std::function<void()> wake,
                     std::uint64_t seed, node::HealthWatcher* health)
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

void Publisher::observe(const node::Observation& observation) {
  update([&](Inputs& inputs) {
    inputs.observation = observation;
    ++inputs.observations;
  });
}

// A new list follows every break in the connection, during which the cluster may have been restored.
void Publisher::replace(ObjectKind /*kind*/, const std::vector<Object>& objects) {
  update([&](Inputs& inputs) {
    inputs.node = objects.empty() ? nullptr : objects.front().as<Node>();
    ++inputs.hints;
  });
}

// A controller changes the condition when the report is deleted or altered.
void Publisher::put(const Object& object) {
  const auto& node = object.as<Node>();
  update([&](Inputs& inputs) {
    const Shared<Node> before = inputs.node.value_or(nullptr);
    if (!before || before->uid != node->uid || before->health != node->health) ++inputs.hints;
    inputs.node = node;
  });
}

void Publisher::erase(ObjectKind kind, const std::string& /*key*/) { replace(kind, {}); }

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

std::optional<Publisher::Knowledge> Publisher::knowledge() const {
  const std::scoped_lock lock(mutex_);
  if (!known_ || !inputs_.node || !*inputs_.node) return std::nullopt;
  Knowledge knowledge{*inputs_.node, {}, knownAt_, inputs_.repair.value_or(RepairSection())};
  for (const Finding& finding :
       known_->health ? std::span(known_->health->diagnosis.findings) : std::span<const Finding>()) {
    if (finding.severity == Severity::Failed) knowledge.failedCards.push_back(finding.card);
  }
  return knowledge;
}

void Publisher::setRepair(const RepairSection& repair) {
  update([&](Inputs& inputs) { inputs.repair = repair; });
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
  for (const std::string section : {"cpu", "memory", "pci", "nvml", "amdgpu", "rdma", "kubelet", "features"}) {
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

Result<Publisher::Stored> Publisher::exchange(const kube::Call& call, const Inputs& inputs,
                                              const std::stop_token& stop) {
  const Instant asked = clock_.now();
  const std::string reply = TRY(api_.call(call, stop));
  const Object object = TRY(kube::decodeObject(kindOf<StoredReport>(), reply));
  kube::Metadata metadata;
  TRY(json::read(reply, [&](json::Value root) {
    root.field("metadata", [&](json::Value value) { metadata = kube::readMetadata(value); });
  }));
  return Stored{object.as<StoredReport>(),
                {metadata.resourceVersion, metadata.labels, metadata.annotations},
                asked,
                inputs.hints};
}

Result<Publisher::Stored> Publisher::readReport(const Inputs& inputs, const std::stop_token& stop) {
  auto stored = exchange(kube::readOwnReport(options_.nodeName), inputs, stop);
  if (stored || stored.error().kind != ErrorKind::NotFound) return stored;
  return Stored{nullptr, {}, clock_.now(), inputs.hints};
}

Shared<Heartbeat> Publisher::readHeartbeat(const Node& node, const std::string& namespaceName,
                                           const std::stop_token& stop) {
  const auto reply = api_.call(kube::readOwnHeartbeat(node, namespaceName), stop);
  const auto lease = reply ? kube::decodeObject(kindOf<Heartbeat>(), *reply) : reply.error();
  return lease ? lease->as<Heartbeat>() : nullptr;
}

void Publisher::noteWrite(const NodeReport& report) {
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
    log::info("published the report of {}: {}", options_.nodeName,
              report.pci ? counted(std::ranges::count_if(report.pci->devices, isGpu), "GPU") : "GPUs unknown");
  }
  lastWritten_ = report;
  lastWrittenAt_ = now;
}

NodeReport Publisher::derive(const Inputs& inputs, const NodeState& state, const std::string& namespaceName) {
  // After a restart, what cannot be read now is last known from the stored report, or else from the Node.
  NodeReport previous = known_.value_or(state.report() != nullptr ? *state.report() : NodeReport());
  const node::Observation& observation = inputs.observation.value();
  NodeReport report = node::updateReport(previous, observation, clock_.wallTime());
  report.heartbeatNamespace = namespaceName;
  if (const auto failures = known_ ? std::vector<Failure>() : lastKnownFailures(state); !failures.empty())
    previous.health = health::resumeFrom(failures, report);
  if (health_ != nullptr)
    report.health = health_->assess(previous, report, observation.localSample, *state.node, clock_.wallTime());
  if (report.health && previous.health) {
    const WallTime now = api_.serverTime(clock_);
    const Heartbeat* earlier = state.heartbeat.get();
    health::noteCoverage(*previous.health, *state.node, earlier != nullptr ? earlier->renewed : WallTime(),
                         !known_ && (earlier == nullptr || earlier->hasExpired(now)), now, *report.health);
  }
  logNewFaults(previous, report);
  report.repair = inputs.repair;
  const std::scoped_lock lock(mutex_);
  if (!known_ && report.repair && previous.repair && previous.repair->bootId == report.repair->bootId) {
    previous.repair->level = report.repair->level;
    report.repair = inputs_.repair = previous.repair;
  }
  knownAt_ = observation.localSample.nvmlAt;
  return known_.emplace(std::move(report));
}

Result<> Publisher::beat(const Inputs& inputs, const Node& node, const NodeReport& report,
                         const std::stop_token& stop) {
  const auto reply =
      api_.call(kube::applyHeartbeat(node, report.heartbeatNamespace, clock_.wallTime(), validFor()), stop);
  if (!reply) {
    return reply.error().kind == ErrorKind::NotFound
               ? reply.error().withAdvice("create it, or pass another --namespace")
               : reply.error();
  }
  beatsFor_ = inputs.observations;
  const std::scoped_lock lock(mutex_);
  lastBeat_ = clock_.now();
  blind_ = !report.cpu && !report.memory && !report.pci && !report.nvml;
  return {};
}

Result<> Publisher::publish(const Inputs& inputs, const Shared<Node>& node, const std::stop_token& stop) {
  const std::string namespaceName =
      options_.namespaceName.empty() ? TRY(api_.defaultNamespace()) : options_.namespaceName;
  const auto remembered = std::exchange(stored_, std::nullopt);
  Stored stored = remembered ? *remembered : TRY(readReport(inputs, stop));
  NodeState state{node, stored.report};
  if (!known_ && state.report() != nullptr && state.report()->health)
    state.heartbeat = readHeartbeat(*node, namespaceName, stop);
  const NodeReport report = derive(inputs, state, namespaceName);
  logProblems(report);

  const bool beatIsDue = beatsFor_ != inputs.observations;
  const bool isInDoubt = beatIsDue || stored.hints != inputs.hints || clock_.now() - stored.at >= kRereadAfter;
  const bool isHeldBack = report == lastWritten_ && clock_.now() < rewriteAt_;
  if (remembered && isInDoubt && (isHeldBack || isStored(report, stored.report, *node)))
    stored = TRY(readReport(inputs, stop));
  if (!isStored(report, stored.report, *node) && !isHeldBack) {
    auto written = exchange(kube::writeReport(*node, report, stored.metadata), inputs, stop);
    if (!written && stored.report && written.error().kind == ErrorKind::NotFound)
      return Error{ErrorKind::Conflict, "the NodeReport was deleted"};
    if (!written) return kube::Collection::of(kindOf<StoredReport>()).explain(written.error());
    stored = std::move(*written);
    noteWrite(report);
  }
  if (beatIsDue && isStored(report, stored.report, *node)) TRY(beat(inputs, *node, report, stop));
  stored_ = std::move(stored);
  return {};
}

Duration Publisher::step(const std::stop_token& stop) {
  const Instant started = clock_.now();
  if (started < retryAt_) return retryAt_ - started;
  std::unique_lock lock(mutex_);
  const Inputs inputs = inputs_;
  lock.unlock();
  if (!inputs.observation || !inputs.node) return kUntilWoken;

  const Shared<Node>& node = *inputs.node;
  const bool wasRemembered = stored_.has_value();
  const auto outcome = node ? publish(inputs, node, stop)
                            : unavailable("there is no Node named {}; waiting for it to join, else check --node-name",
                                          options_.nodeName);
  if (stop.stop_requested()) return 0ms;
  if (outcome) {
    problems_.clear("publish", "the report can be published again");
    retryBackoff_.reset();
    // Come back sooner in case a rewrite was held, or the server did not keep what was written.
    const Instant rereadAt = stored_.value_or(Stored()).at + kRereadAfter;
    return (started < rewriteAt_ ? std::min(rewriteAt_, rereadAt) : rereadAt) - clock_.now();
  }
  if (wasRemembered && outcome.error().kind == ErrorKind::Conflict) return 0ms;
  problems_.raise("publish", outcome.error().message);
  lock.lock();
  lastFailure_ = outcome.error().message;
  if (!node) return kUntilWoken;
  retryAt_ = clock_.now() + retryBackoff_.after(outcome.error());
  return retryAt_ - clock_.now();
}

}  // namespace gpumuster::cmd
