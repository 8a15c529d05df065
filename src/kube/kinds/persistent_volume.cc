#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

PersistentVolume readVolume(Value root) {
  PersistentVolume volume;
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "storageClassName") volume.storageClass = value.text();
    if (key == "capacity") volume.capacity = readResources(value)["storage"];
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.field("name", [&](Value name) { volume.name = name.text(); });
    if (key == "spec") value.fields(readSpec);
  });
  return volume;
}

}  // namespace

Kind persistentVolumeKind() {
  return {
      .id = kindOf<PersistentVolume>(),
      .apiVersion = "v1",
      .name = "PersistentVolume",
      .plural = "persistentvolumes",
      .use = Use::Fleet,
      .decode = [](const Encoded& object) { return Object::of(readVolume(object.root)); },
      .snapshotFields = R"({"spec": {"storageClassName": 1, "capacity": 1}})",
  };
}

}  // namespace gpumuster::kube
