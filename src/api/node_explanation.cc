#include "api/node_explanation.h"

#include "base/text.h"

namespace gpumuster::api {

Result<NodeExplanation> NodeExplanation::of(const std::string& node, const sources::DataSources& dataSources,
                                            const node::ScanOptions& scan, labels::Settings settings) {
  if (!isDnsSubdomain(node)) return invalid("'{}' cannot name a Node; see 'gpumuster nodes'", printable(node, 300));
  settings.explain = true;
  sources::Scope scope{settings.families.neededKinds(), settings.pluginConfigMap, node, nullptr, false};
  scope.withPluginConfig = settings.families.gfd;
  scope.kinds.insert(scope.kinds.begin(), {kindOf<Node>(), kindOf<StoredReport>(), kindOf<StorageClass>()});
  if (settings.families.nfd) scope.kinds.push_back(kindOf<DaemonSet>());
  NodeExplanation explanation;
  explanation.fleet = TRY(sources::readFleetOnce(dataSources, scan, scope, [](const auto&, auto) {}));
  explanation.state = explanation.fleet->node(node);
  if (!explanation.state) return sources::noSuchNode(node, dataSources.description);
  // Then the controller has them enabled, whatever flags were given here.
  if (!labels::readOwned(*explanation.state->node)[labels::Field::Taint].empty()) settings.enableTaints = true;
  explanation.plan = labels::Labeller().plan(*explanation.state, *explanation.fleet->labelInputs, settings);
  return explanation;
}

}  // namespace gpumuster::api
