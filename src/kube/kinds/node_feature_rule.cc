#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

RuleObject readRuleObject(Value root) {
  std::string spec = "{}";
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "spec") spec = value.rawObject();
  });
  return {metadata.name, metadata.uid, intern(std::move(spec))};
}

}  // namespace

Kind nodeFeatureRuleKind() {
  return {
      .id = kindOf<RuleObject>(),
      .apiVersion = kNfdApiVersion,
      .name = "NodeFeatureRule",
      .plural = "nodefeaturerules",
      .isOptional = true,
      .decode = [](const Encoded& object) { return Object::of(readRuleObject(object.root)); },

  };
}

}  // namespace gpumuster::kube
