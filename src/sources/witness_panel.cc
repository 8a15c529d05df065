#include "sources/witness_panel.h"

#include "sources/exporter_queries.h"

namespace gpumuster::sources {

Result<Prometheus> prometheusOf(const Selection& selection, const std::stop_token& stop) {
  if (selection.prometheus.isNamed()) return Prometheus::at(selection.prometheus);
  if (selection.cluster && selection.prometheus.url == kFindPrometheus)
    return Prometheus::find(*selection.cluster, selection.prometheus, stop);
  return Error{ErrorKind::NotFound, "no --prometheus is given"};
}

bool WitnessPanel::asksServer() const {
  return selection_.prometheus.isNamed() || (selection_.cluster && selection_.prometheus.url == kFindPrometheus);
}

// It connects anew each time, which is how a rotated token takes effect.
Shared<Witnesses> WitnessPanel::consult(const Fleet& fleet, const std::stop_token& stop) {
  const WallTime now = selection_.cluster ? selection_.now() : systemClock().wallTime();
  triage::Statements statements;
  if (const auto prometheus = prometheusOf(selection_, stop)) {
    statements = askExporters(*prometheus, now, stop);
    if (statements.testimonies.empty() && statements.unread.empty() && !selection_.prometheus.mayLackExporters)
      statements.unread.push_back(
          {"prometheus", prometheus->origin() + " holds no current GPU series; check that it scrapes dcgm-exporter"});
  } else if (const ErrorKind kind = prometheus.error().kind; kind != ErrorKind::NotFound && kind != ErrorKind::Denied) {
    statements.unread.push_back({"prometheus", prometheus.error().message});
  }
  if (!selection_.prometheus.isNamed()) std::swap(statements.unread, statements.notFound);
  std::ranges::copy(selection_.captures, std::back_inserter(statements.testimonies));
  return hearing_.hear(std::move(statements), fleet, now);
}

}  // namespace gpumuster::sources
