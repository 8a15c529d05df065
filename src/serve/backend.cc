#include "serve/backend.h"

#include <algorithm>

#include "views/inspection.h"

namespace gpumuster::serve {

Result<PodInspection> PodInspection::of(const sources::PodChoice& choice, const Backend& backend,
                                        const std::stop_token& stop) {
  PodInspection result;
  result.sight_ = TRY(backend.probePod(choice, stop));
  const auto picture = backend.picture(result.sight_.node);
  if (picture) result.ledger_ = picture->ledger();
  const ledger::NodeLedger* node = nullptr;
  for (const auto& one : picture ? std::span(result.ledger_->nodes) : std::span<const Shared<ledger::NodeLedger>>()) {
    if (one->node().name == result.sight_.node) node = one.get();
  }
  result.inspection_ =
      triage::inspect(result.sight_, node, picture ? "the pod's node is not known" : picture.error().message,
                      picture ? picture->now : systemClock().wallTime());
  return result;
}

std::string PodInspection::render(views::Format format) const {
  return views::renderInspection(sight_, inspection_, format);
}

Result<views::Picture> narrowed(views::Picture picture, const views::Query& query) {
  const auto isAsked = [&](const auto& stray) { return stray.first == query.node; };
  if (!query.node.empty() && !picture.fleet->node(query.node) &&
      std::ranges::none_of(picture.fleet->witnesses->strays, isAsked))
    return sources::noSuchNode(query.node, picture.source);
  picture.query = query;
  return picture;
}

Result<triage::PodSight> probeIn(const sources::Selection& selection, const sources::PodChoice& choice,
                                 const std::stop_token& stop) {
  if (!selection.cluster)
    return Error{ErrorKind::Unconfigured,
                 "inspecting a pod takes a cluster, and the source is " + selection.description};
  return sources::probePod(*selection.cluster, choice, stop);
}

}  // namespace gpumuster::serve
