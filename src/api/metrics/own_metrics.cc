#include "api/metrics/own_metrics.h"

namespace gpumuster::api {

void writeSourceMetrics(const cluster::LiveFleet& fleet, const kube::Client* client, MetricsText& text) {
  text.family("gpumuster_build_info", "1, with the version.").sample(1, {{"version", GPUMUSTER_VERSION}});
  text.family("gpumuster_ready", "Whether every list is complete and current.").sample(fleet.readiness() ? 1 : 0);
  if (client == nullptr) return;
  const auto feeds = fleet.feedStatuses();
  const auto labelsOf = [](const auto& feed) { return SampleLabels{{"resource", kube::displayName(feed.kind)}}; };
  text.family("gpumuster_watch_age_seconds",
              "How long ago the API server last showed the watch of each `resource` to be current.");
  for (const auto& feed : feeds) {
    if (feed.age) text.fraction(std::chrono::duration<double>(*feed.age).count(), labelsOf(feed));
  }
  text.family("gpumuster_watch_lists_total", "Complete lists, with which the watch began or recovered.");
  for (const auto& feed : feeds) text.sample(feed.lists, labelsOf(feed));
  text.family("gpumuster_watch_errors_total", "Lists and watches that failed.");
  for (const auto& feed : feeds) text.sample(feed.errors, labelsOf(feed));
  text.family("gpumuster_api_requests_total", "Requests to the API server.");
  text.sample(client->counts().reads, {{"kind", "read"}});
  text.sample(client->counts().writes, {{"kind", "write"}});
  text.family("gpumuster_api_errors_total", "Requests to the API server that failed or were refused.")
      .sample(client->counts().errors);
}

bool writeWithheld(const cluster::LiveFleet& fleet, bool isStandby, MetricsText& text) {
  const auto gap = fleet.ledgerGap();
  text.family("gpumuster_ledger_withheld", "1 for each reason why this process exports no accounts.");
  text.sample(gap && !gap->isSilence ? 1 : 0, {{"reason", "incomplete"}});
  text.sample(gap && gap->isSilence ? 1 : 0, {{"reason", "silent"}});
  text.sample(isStandby ? 1 : 0, {{"reason", "standby"}});
  return gap || isStandby;
}

void writeScrapeAccess(ScrapeAccess access, MetricsText& text) {
  text.family("gpumuster_pod_series_withheld",
              "1 for the reason why this scrape lacks the series that name a namespace or a pod. They take a token "
              "that may get /metrics.");
  text.sample(access == ScrapeAccess::NoToken ? 1 : 0, {{"reason", "no-token"}});
  text.sample(access == ScrapeAccess::Denied ? 1 : 0, {{"reason", "denied"}});
  text.sample(access == ScrapeAccess::ReviewFailed ? 1 : 0, {{"reason", "review-failed"}});
}

}  // namespace gpumuster::api
