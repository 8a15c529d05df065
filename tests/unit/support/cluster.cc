#include "cluster.h"

#include "base/yaml.h"
#include "kube/decode.h"

namespace gpumuster {

Result<std::string> ScriptedApi::call(const kube::Call& call, const std::stop_token& /*stop*/) {
  calls.push_back(call);
  if (answers_.empty() && otherwise) return otherwise(call);
  if (answers_.empty()) throw std::runtime_error("unexpected call: " + call.method + " " + call.path);
  auto [answer, taking] = answers_.front();
  answers_.pop_front();
  clock_.advance(taking);
  if (meanwhile) std::exchange(meanwhile, nullptr)();
  if (!answer || !call.receiver) return answer;
  TRY(call.receiver(*answer));
  return std::string();
}

Object objectFrom(ObjectKind kind, std::string_view yaml) {
  return must(kube::decodeObject(kind, must(yaml::parse(yaml)).toJson()));
}

Node patched(Node node, const NodePatch& patch) {
  for (const auto& [entries, changes] :
       {std::pair{&node.labels, &patch.labels}, {&node.annotations, &patch.annotations}}) {
    Labels after = entries->copy();
    for (const auto& [key, value] : *changes) value ? void(after[key] = *value) : void(after.erase(key));
    *entries = after;
  }
  node.taints = patch.taints.value_or(node.taints);
  return node;
}

NodeState labelled(NodeState state, const labels::Settings& settings, const LabelInputs& inputs) {
  const labels::Plan plan = labels::Labeller().plan(state, inputs, settings);
  state.node = share(patched(*state.node, labels::patchFor(plan, *state.node, plan.changes)));
  return state;
}

}  // namespace gpumuster
