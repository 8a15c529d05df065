#pragma once

#include <string_view>
#include <vector>

#include "base/json_reader.h"
#include "kube/kinds/metadata.h"
#include "model/fleet.h"

namespace gpumuster::kube {

/// Whether a pod's annotation or label of this key bears on the GPUs that it holds. Only the schemes know.
using SharingKeyFilter = bool (*)(std::string_view key);

/// One object's JSON. Reading a field of the wrong type abandons it, with an error that names the field.
struct Encoded {
  json::Value root;
  std::string_view text;
  SharingKeyFilter isSharingKey;
};

/// Who needs a kind, which decides when it is listed and watched.
enum class Use : std::uint8_t {
  /// Every view. It is always read.
  Fleet,
  /// The ledger. Servers always watch it, and Fleet::others has those of its objects that belong to no node.
  Ledger,
  /// The views of jobs and plans. Servers watch it and never wait for it, and Fleet::jobInputs has its objects.
  Jobs,
  /// Incidents and repair, likewise, in Fleet::repairInputs.
  Repair,
  /// Only those who name it, such as a family of labels.
  OnRequest,
};

/// All that gpumuster knows about one kind of object. Each is a file in this folder, and a line in kube/kind_table.cc.
/// Reading it takes the permissions `list` and `watch` on `plural`, for `onlyName` if that is set.
struct Kind {
  /// The type that `decode` gives.
  ObjectKind id;
  std::string_view apiVersion;
  std::string_view name;
  std::string_view plural;
  Use use = Use::OnRequest;
  /// It exists only where its CRD is installed, or from some version of Kubernetes on.
  bool isOptional = false;
  /// What to ask for, in this order, where `apiVersion` is not served. Saved files may have these too.
  std::vector<std::string_view> otherVersions;
  /// If set, only the objects of this name are of this kind.
  std::string_view onlyName;
  std::string_view fieldSelector;
  std::string_view labelSelector;
  /// It grows with the fleet, so listing it is costly.
  bool isBulky = false;
  /// For Use::Jobs: a tenant can list those of its own namespace.
  bool hasNamespaces = true;

  Object (*decode)(const Encoded&) = nullptr;
  /// What a snapshot keeps besides the usual metadata, as JSON. 1 keeps a member whole, and an object keeps those
  /// members of it, or of each of its items, with "*" for any. "pod" keeps what matters of a pod's template. Never keep
  /// a member that could hold a secret.
  std::string_view snapshotFields = R"({"spec": 1})";
  /// Without it, a snapshot keeps none of the annotations.
  bool (*keepsAnnotation)(std::string_view key) = nullptr;

  /// The node that an object belongs to, or null for none. Without it, each object concerns every node.
  const std::string* (*nodeOf)(const Object&) = nullptr;
  /// Whether a new version says the same as the old one, and so wakes nobody. Without it, none does.
  bool (*isSame)(const Object&, const Object&) = nullptr;
  /// For Use::Ledger: whether a command that runs once has to list it. Then nobody is warned about a permission that
  /// they do not need.
  bool (*isInUse)(const Fleet&) = nullptr;
  /// For a kind that makes pods.
  Shared<JobObject> (*asJob)(const Object&) = nullptr;

  /// Only some views are the worse for lacking it, and they say so.
  [[nodiscard]] bool isAuxiliary() const { return use == Use::Jobs || use == Use::Repair; }
};

/// For Kind::isSame.
template <class T>
bool isEqual(const Object& a, const Object& b) {
  return a.get<T>() == b.get<T>();
}

}  // namespace gpumuster::kube
