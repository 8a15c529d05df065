#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

constexpr std::string_view kDefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class";

StorageClass readStorageClass(Value root) {
  Metadata metadata;
  std::string provisioner;
  Labels parameters;
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") metadata = readMetadata(value);
    if (key == "provisioner") provisioner = value.text();
    if (key == "parameters") parameters = readLabels(value);
  });
  // With erasure coding, "pool" holds only the images' metadata.
  return {metadata.name,
          provisioner,
          std::move(metadata.labels),
          labelValue(metadata.annotations, kDefaultClassAnnotation) == "true",
          parameters["clusterID"],
          parameters[parameters["dataPool"].empty() ? "pool" : "dataPool"]};
}

}  // namespace

Kind storageClassKind() {
  return {.id = kindOf<StorageClass>(),
          .apiVersion = "storage.k8s.io/v1",
          .name = "StorageClass",
          .plural = "storageclasses",
          .use = Use::Fleet,
          .decode = [](const Encoded& object) { return Object::of(readStorageClass(object.root)); },
          .snapshotFields = R"({"provisioner": 1, "parameters": {"clusterID": 1, "pool": 1, "dataPool": 1}})",
          .keepsAnnotation = [](std::string_view key) { return key == kDefaultClassAnnotation; }};
}

}  // namespace gpumuster::kube
