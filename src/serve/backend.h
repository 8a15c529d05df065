#pragma once

#include <functional>
#include <string>

#include "serve/node_explanation.h"
#include "serve/picture_source.h"
#include "sources/pod_probe.h"

namespace gpumuster::serve {

/// Where the routes and the tools get their answers: a server's live fleet, or a fresh reading. Thread-safe.
struct Backend {
  /// With the ledger. Given a node, it may hold only that one.
  std::function<Result<views::Picture>(const std::string& node)> picture;
  std::function<Result<NodeExplanation>(const std::string& node)> explainNode;
  std::function<Result<triage::PodSight>(const sources::PodChoice&, const std::stop_token&)> probePod;
};

/// A pod's sight, judged against its node's ledger if that can be had.
class PodInspection {
 public:
  static Result<PodInspection> of(const sources::PodChoice& choice, const Backend& backend,
                                  const std::stop_token& stop);

  [[nodiscard]] triage::Verdict verdict() const { return inspection_.verdict; }
  [[nodiscard]] std::string render(views::Format format) const;

 private:
  triage::PodSight sight_;
  Shared<ledger::Ledger> ledger_;
  triage::Inspection inspection_;
};

/// The picture, narrowed by the query. Fails with NotFound if that names no machine in it.
Result<views::Picture> narrowed(views::Picture picture, const views::Query& query);

/// Fails if the selection has no cluster.
Result<triage::PodSight> probeIn(const sources::Selection& selection, const sources::PodChoice& choice,
                                 const std::stop_token& stop);

}  // namespace gpumuster::serve
