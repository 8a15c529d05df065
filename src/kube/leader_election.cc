#include "kube/leader_election.h"

#include <algorithm>

#include "base/json.h"
#include "base/json_reader.h"
#include "base/text.h"

namespace gpumuster::kube {
namespace {

// "HOLDER DUTY DUTY". It names the holder, because one that knows nothing of it leaves it as it was.
constexpr const char* kDutiesAnnotation = "gpumuster.dev/duties";

}  // namespace

Result<LeaseRecord> LeaseRecord::decode(std::string_view lease) {
  LeaseRecord record;
  std::string duties;
  const auto readIdentity = [&](std::string_view key, json::Value value) {
    if (key == "resourceVersion") record.version = value.text();
    if (key == "annotations") value.field(kDutiesAnnotation, [&](json::Value text) { duties = text.text(); });
  };
  const auto readSpec = [&](std::string_view key, json::Value value) {
    if (key == "holderIdentity") record.holder = value.text();
    if (key == "leaseDurationSeconds") record.duration = std::clamp<std::int64_t>(value.integer(), 0, INT32_MAX) * 1s;
    if (key == "leaseTransitions") record.transitions = std::clamp<std::int64_t>(value.integer(), 0, INT32_MAX - 1);
    if (key == "renewTime") record.renewed = parseTimestamp(value.text()).value_or(WallTime());
  };
  TRY(json::read(lease, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "metadata") value.fields(readIdentity);
      if (key == "spec") value.fields(readSpec);
    });
  }));
  if (const auto words = split(duties, " "); !words.empty() && words.front() == record.holder)
    record.duties.emplace(words.begin() + 1, words.end());
  return record;
}

Result<std::string> LeaderElection::leasesPath() {
  const std::string name = options_.namespaceName.empty() ? TRY(api_.defaultNamespace()) : options_.namespaceName;
  return fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", name);
}

// Sends a call that answers with the Lease, and remembers that answer.
Result<> LeaderElection::exchange(Call call, const std::stop_token& stop) {
  call.timeout = std::min(call.timeout, options_.leaseDuration / 3);
  const std::string lease = TRY(api_.call(call, stop));
  LeaseRecord record = TRY(LeaseRecord::decode(lease));
  if (record.version != seen_.version) unchangedSince_ = clock_.now();
  seen_ = std::move(record);
  return {};
}

Result<> LeaderElection::claim(const std::string& leases, const std::stop_token& stop) {
  const Instant started = clock_.now();
  const std::string now = formatTimestamp(api_.serverTime(clock_));
  const bool exists = !seen_.version.empty();
  Json lease = {{"apiVersion", "coordination.k8s.io/v1"},
                {"kind", "Lease"},
                {"metadata", {{"name", options_.leaseName}, {"resourceVersion", seen_.version}}},
                {"spec",
                 {{"holderIdentity", options_.identity},
                  {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(options_.leaseDuration).count()},
                  {"renewTime", now}}}};
  lease["metadata"]["annotations"][kDutiesAnnotation] =
      options_.identity + ' ' + join({options_.duties.begin(), options_.duties.end()}, " ");
  if (seen_.holder != options_.identity) {
    lease["spec"]["acquireTime"] = now;
    lease["spec"]["leaseTransitions"] = exists ? seen_.transitions + 1 : 0;
  }
  TRY(exchange(exists ? Call{"PATCH", leases + "/" + options_.leaseName, kMergePatch, toJsonText(lease)}
                      : Call{.method = "POST", .path = leases, .body = toJsonText(lease)},
               stop));
  leadsUntil_ = started + options_.leaseDuration * 2 / 3;
  renewed_ = true;
  return {};
}

Result<> LeaderElection::compete(const std::stop_token& stop) {
  const std::string leases = TRY(leasesPath());
  // After a renewal of its own, the leader knows the version without reading it.
  if (!std::exchange(renewed_, false)) {
    const auto read = exchange({.path = leases + "/" + options_.leaseName}, stop);
    if (!read && read.error().kind != ErrorKind::NotFound) return read.error();
    if (!read) seen_ = {};
  }
  const bool heldByAnother = !seen_.holder.empty() && seen_.holder != options_.identity;
  if (heldByAnother) leadsUntil_ = Instant::min();
  if (heldByAnother && clock_.now() - unchangedSince_ < seen_.duration) return {};
  return claim(leases, stop);
}

Duration LeaderElection::step(const std::stop_token& stop) {
  const auto result = compete(stop);
  if (stop.stop_requested()) return 0ms;
  if (result || result.error().kind == ErrorKind::Conflict) {
    problems_.clear(options_.leaseName, "the leader election works again");
  } else {
    const Error& error = result.error();
    const bool noNamespace = error.kind == ErrorKind::NotFound && seen_.version.empty();
    problems_.raise(options_.leaseName,
                    noNamespace ? error.withAdvice("create it, or pass another --namespace").message : error.message);
  }
  if (const bool leads = isLeader(); leads != std::exchange(announced_, leads)) {
    log::info("{} is {} {}{}", options_.identity, leads ? "now" : "no longer", options_.title,
              leads ? "" : ", and stops writing");
  }
  const Duration period = options_.leaseDuration * 2 / 15;
  return jitter_.between(period, period * 6 / 5) + (result ? 0s : result.error().retryAfter);
}

void LeaderElection::resign(const std::stop_token& stop) {
  leadsUntil_ = Instant::min();
  renewed_ = announced_ = false;
  const auto leases = leasesPath();
  if (!leases || seen_.holder != options_.identity) return;
  // The test, unlike a version, still holds after a renewal whose answer was lost.
  const Json patch = {{{"op", "test"}, {"path", "/spec/holderIdentity"}, {"value", options_.identity}},
                      {{"op", "replace"}, {"path", "/spec/holderIdentity"}, {"value", ""}}};
  const auto released = exchange(
      {"PATCH", *leases + "/" + options_.leaseName, "application/json-patch+json", toJsonText(patch), 2s}, stop);
  if (!released) log::warning("the Lease is left to expire: {}", released.error().message);
  seen_.holder.clear();
}

}  // namespace gpumuster::kube
