#include "support.h"

#include "base/text.h"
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

Quantity quantity(std::string_view text) { return must(Quantity::parse(text)); }

Resources resources(std::initializer_list<std::pair<const char*, const char*>> amounts) {
  Resources all;
  for (const auto& [name, amount] : amounts) all.set(name, quantity(amount));
  return all;
}

NodeReport reportWith(const std::vector<std::string>& cards) {
  PciSection pci;
  for (const auto& card : cards) {
    const auto [vendor, device] = cut(card, ":");
    pci.devices.push_back({fmt::format("0000:{:02x}:00.0", pci.devices.size()), PciRole::Gpu, std::string(vendor),
                           std::string(device), "030200"});
  }
  return {.pci = pci};
}

NodeState nodeWith(std::optional<NodeReport> report, const Labels& labels) {
  NodeState state{share(Node{.name = "n1", .resourceVersion = "1", .labels = labels, .ready = true})};
  if (report) state.stored = share(StoredReport{.name = "n1", .report = share(std::move(*report))});
  return state;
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
