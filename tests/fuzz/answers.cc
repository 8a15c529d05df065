#include "api/views/audit.h"
#include "audit/checks/scheduler_gauges.h"
#include "base/json.h"
#include "base/text.h"
#include "cluster/ceph.h"
#include "health/parsers/exporter.h"
#include "inputs.h"
#include "invariants.h"
#include "kube/access_review.h"
#include "kube/leader_election.h"
#include "kube/pod_exec.h"
#include "kube/watcher.h"
#include "sources/external_counts.h"
#include "sources/pod_probe.h"
#include "sources/prometheus.h"

namespace gpumuster::fuzz {
namespace {

// Gives each call the same answer, except that a watch may get another.
class CannedApi final : public kube::Api {
 public:
  explicit CannedApi(std::string_view answer, std::string_view events = {}, bool inPieces = false)
      : answer_(answer), events_(events), inPieces_(inPieces) {}

  Result<std::string> call(const kube::Call& call, const std::stop_token& /*stop*/) override {
    require(call.path.find_first_of(" \r\n") == std::string::npos, "no answer can split a later request");
    require(call.body.empty() || Json::accept(call.body), "a request is JSON");
    const std::string_view text = contains(call.path, "watch=true") ? events_ : answer_;
    if (!call.receiver) return std::string(text);
    for (const auto spare : inPieces_ ? piecesOf(text) : std::vector{text}) TRY(call.receiver(spare));
    return std::string();
  }
  Result<std::string> defaultNamespace() override { return std::string("default"); }

 private:
  std::string_view answer_;
  std::string_view events_;
  bool inPieces_;
};

class StoppedClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return Instant(1h); }
  [[nodiscard]] WallTime wallTime() const override { return kNow; }
};

struct NotingSink final : kube::ObjectSink {
  void replace(ObjectKind, const std::vector<Object>& objects) override {
    for (const Object& object : objects) put(object);
  }
  void put(const Object& object) override { notes.push_back("put " + object.key()); }
  void erase(ObjectKind, const std::string& key) override { notes.push_back("erase " + key); }
  void confirm(ObjectKind) override { notes.emplace_back("confirm"); }
  void fail(ObjectKind, const Error&) override { notes.emplace_back("fail"); }

  std::vector<std::string> notes;
};

// A list on one line, and then the events of a watch.
void checkWatch(std::string_view text) {
  const auto follow = [&](bool inPieces) {
    CannedApi api(cut(text, "\n").first, cut(text, "\n").second, inPieces);
    const StoppedClock clock;
    NotingSink sink;
    kube::Watcher watcher(api, clock, kube::Collection::of(kindOf<Pod>()), sink, 20s, 1);
    for (int step = 0; step < 3; ++step) require(watcher.step({}) <= 2min, "no answer stops a watcher for long");
    return sink.notes;
  };
  require(follow(false) == follow(true), "any cutting into pieces gives the same objects");
}

void checkStatus(std::string_view text) {
  for (const int code : {0, 403}) {
    const Error error = kube::errorFromStatus(code, text);
    require(printable(error.message, 600) == error.message, "a refusal is one short line");
    require(error.retryAfter >= 0s && error.retryAfter <= 1min, "a pause is short");
  }
}

void checkReply(std::string_view text) {
  CannedApi api(text);
  if (const auto caller = kube::reviewToken(api, "token"); succeeded(caller))
    require(!succeeded(kube::reviewAccess(api, *caller, {"list", "pods"})) || contains(text, "allowed") ||
                contains(text, "\\u"),
            "nothing is allowed by default");
  if (const auto host = sources::thanosHost(api, {}); succeeded(host)) require(!host->empty(), "a route has a host");
  require(sources::ingressAuthority(api, {}).size() <= text.size(), "an authority comes from the answer");
  const StoppedClock clock;
  log::Problems problems;
  kube::LeaderElection election(api, clock, {"default", "lease", "me"}, problems, 1);
  for (int step = 0; step < 2; ++step) require(election.step({}) <= 1min, "no Lease stops an election for long");
}

void checkCephDf(std::string_view text) {
  const auto pools = cluster::parseCephDf(text);
  if (!succeeded(pools)) return;
  for (const CephPool& pool : *pools)
    require(pool.stored >= Quantity() && pool.available >= Quantity(), "no pool is below zero");
}

// The sections are a pod, and the messages of the command's three channels.
void checkProbe(std::string_view text) {
  Sections sections = sectionsOf(text);
  CannedApi api(sections["pod"]);
  const auto exec = [&](const kube::ExecRequest&) -> Result<kube::ExecOutcome> {
    kube::ExecChannels channels;
    for (const auto& [name, message] : sections)
      TRY(channels.receive(static_cast<char>(parseInteger(name).value_or(0)) + std::string(message)));
    return std::move(channels).finish();
  };
  const auto probe = sources::probePod(api, exec, {"default", "job"}, {});
  if (!succeeded(probe)) return;
  require(probe->seen || !probe->problem.empty(), "a sight has cards or a problem");
  api::Backend backend = api::backendOf(sampleContext());
  backend.probePod = [&](const auto&, const auto&) { return *probe; };
  requireView("inspect", {{"namespace", "t"}, {"pod", "p"}}, backend);
}

// As the answer to each of the queries in turn, or as a scheduler's scrape.
void checkSeries(std::string_view text) {
  health::ExporterReadings readings;
  sources::ExternalCounts externalCounts;
  const auto visit = [&](const health::Series& series) {
    require(std::ranges::all_of(series.points, [](auto point) { return std::isfinite(point.value); }),
            "samples are finite");
    static const auto kGaugeNames = audit::schedulerGaugeNames();
    if (isAmong(kGaugeNames, series.name())) externalCounts.gauges.push_back(series);
    readings.add(series);
    readings.addEarlier(series);
    readings.derive(series, Gauge::PcieReplayRate, true);
    readings.addXidHistory(series);
    readings.addFirstSeen(series);
    if (series.labels.contains("stale")) readings.markStale(series);
  };
  if (text.starts_with('{') ? !succeeded(health::readQueryReply(text, visit))
                            : !succeeded(health::readScrape(text, visit)))
    return;
  requireJudged(std::move(readings).finish());
  if (externalCounts.gauges.empty()) return;
  api::ViewContext context = sampleContext();
  context.externalCounts = std::make_shared<const sources::ExternalCounts>(std::move(externalCounts));
  requireView("audit", {}, api::backendOf(context));
}

}  // namespace

void answers(std::string_view bytes) {
  dispatch(bytes, {{"watch", checkWatch},
                   {"status", checkStatus},
                   {"reply", checkReply},
                   {"ceph", checkCephDf},
                   {"probe", checkProbe},
                   {"series", checkSeries}});
}

}  // namespace gpumuster::fuzz
