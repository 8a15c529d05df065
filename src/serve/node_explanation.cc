#include "serve/node_explanation.h"

#include "base/text.h"
#include "views/why.h"

namespace gpumuster::serve {

Result<NodeExplanation> NodeExplanation::of(const std::string& node, const sources::Selection& selection,
                                            const host::ScanOptions& scan, labels::Settings settings) {
  if (!isDnsSubdomain(node)) return invalid("'{}' cannot name a Node; see 'gpumuster nodes'", printable(node, 300));
  settings.explain = true;
  sources::Scope scope{settings.families.neededKinds(), settings.pluginConfigMap, node, nullptr, false};
  scope.withPluginConfig = settings.families.gfd;
  scope.kinds.insert(scope.kinds.begin(), {ObjectKind::Node, ObjectKind::Report, ObjectKind::StorageClass});
  if (settings.families.nfd) scope.kinds.push_back(ObjectKind::DaemonSet);
  NodeExplanation explanation;
  explanation.fleet_ = TRY(sources::readFleetOnce(selection, scan, scope, [](const auto&, auto) {}));
  explanation.state_ = explanation.fleet_->node(node);
  if (!explanation.state_) return sources::noSuchNode(node, selection.description);
  // Then the controller has them enabled, whatever flags were given here.
  if (!labels::readOwned(*explanation.state_->node)[labels::Field::Taint].empty()) settings.enableTaints = true;
  explanation.plan_ = labels::Labeller().plan(*explanation.state_, *explanation.fleet_->labelInputs, settings);
  return explanation;
}

std::string NodeExplanation::render(const std::string& label, views::Format format) const {
  const Node& node = *state_->node;
  if (label.empty())
    return views::renderWhyNode(node.name, labels::explainAll(plan_, node), plan_.wanted.problems, format);
  return views::renderWhyLabel(node.name, labels::explainLabel(plan_, node, std::string(cut(label, "=").first)),
                               format);
}

}  // namespace gpumuster::serve
