#pragma once

#include <stop_token>

#include "sources/selection.h"
#include "triage/hearing.h"

namespace gpumuster::sources {

/// The selection's saved captures and its Prometheus. The selection must outlive it.
class WitnessPanel {
 public:
  explicit WitnessPanel(const Selection& selection) : selection_(selection), hearing_(selection.limits) {}

  [[nodiscard]] bool asksServer() const;
  [[nodiscard]] bool isEmpty() const { return selection_.captures.empty() && !asksServer(); }
  /// It never fails: what could not be read is part of the answer.
  Shared<Witnesses> consult(const Fleet& fleet, const std::stop_token& stop);

 private:
  const Selection& selection_;
  triage::Hearing hearing_;
};

/// The selection's Prometheus. Fails with NotFound if it has none.
Result<Prometheus> prometheusOf(const Selection& selection, const std::stop_token& stop);

}  // namespace gpumuster::sources
