#pragma once

#include <string>
#include <vector>

#include "kube/kinds/dra.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {

/// What a ResourceClaim names to say which devices it wants.
struct DeviceClass {
  std::string name;
  /// In CEL. A device must satisfy them all.
  std::vector<std::string> selectors;
  /// A pod that asks for this extended resource gets a device of the class; empty if there is none.
  std::string extendedResource;
};

inline DeviceClass readDeviceClass(json::Value root) {
  DeviceClass deviceClass;
  const auto readSelector = [&](json::Value selector) {
    visitAt(selector, {"cel", "expression"}, [&](json::Value text) { deviceClass.selectors.push_back(text.text()); });
  };
  const auto readSpec = [&](std::string_view key, json::Value value) {
    if (key == "selectors") value.items(readSelector);
    if (key == "extendedResourceName") deviceClass.extendedResource = value.text();
  };
  const auto readMember = [&](std::string_view key, json::Value value) {
    if (key == "spec") value.fields(readSpec);
  };
  deviceClass.name = readObject(root, readMember).name;
  return deviceClass;
}

inline Kind deviceClassKind() {
  return {.id = kindOf<DeviceClass>(),
          .apiVersion = kDraApiVersion,
          .name = "DeviceClass",
          .plural = "deviceclasses",
          .use = Use::Ledger,
          .isOptional = true,
          .earlierVersions = kDraBetaVersions,
          .decode = [](const Encoded& object) { return Object::of(readDeviceClass(object.root)); },
          // Its `config` holds a driver's own parameters, which could be secret.
          .snapshotFields = R"({"spec": {"selectors": 1, "extendedResourceName": 1}})",
          .isInUse = [](const Fleet& fleet) { return fleet.usesDra(); }};
}

}  // namespace gpumuster::kube
