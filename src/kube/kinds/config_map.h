#pragma once

#include "kube/kinds/kind.h"

namespace gpumuster::kube {

ConfigMap readConfigMap(json::Value root);
Kind configMapKind();

/// The kind of the ConfigMaps of one name that the ledger needs. `T` derives from ConfigMap, and stands for them.
template <class T>
Kind namedConfigMapKind(std::string_view name, bool (*isInUse)(const Fleet&)) {
  Kind kind = configMapKind();
  kind.id = kindOf<T>();
  kind.use = Use::Ledger;
  kind.onlyName = name;
  kind.decode = [](const Encoded& object) { return Object::of(T{readConfigMap(object.root)}); };
  kind.isInUse = isInUse;
  return kind;
}

}  // namespace gpumuster::kube
