#pragma once

#include "sources/prometheus.h"
#include "triage/hearing.h"

namespace gpumuster::sources {

/// What the GPU exporters have told that Prometheus. Whatever cannot be read is among the `unread`, and what was read
/// before it still counts.
triage::Statements askExporters(const Prometheus& prometheus, WallTime now, const std::stop_token& stop);

}  // namespace gpumuster::sources
