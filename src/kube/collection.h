#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "kube/kind_table.h"
#include "model/objects.h"

namespace gpumuster::kube {

/// "pods", "configmaps/hami-scheduler-device": different for each kind.
std::string displayName(ObjectKind kind);
/// The path of a kind, in one namespace if that is given, or of one object.
std::string pathOf(ObjectKind kind, std::string_view namespaceName = {}, std::string_view name = {});

/// A set of objects that can be listed and watched.
struct Collection {
  ObjectKind kind;
  std::string path;
  /// A field or label selector as a query parameter; may be empty.
  std::string selector;
  /// It grows with the fleet, so listing it is costly.
  bool isBulky = false;

  /// All that a Fleet needs of this kind.
  static Collection of(ObjectKind kind);
  /// The part of that in one namespace.
  static Collection in(ObjectKind kind, const std::string& namespaceName);
  /// The pods of one node.
  static Collection podsOn(const std::string& node);
  /// The objects of this name, in one namespace or in all.
  static Collection named(ObjectKind kind, const std::string& name, const std::string& namespaceName = "");

  /// "pods".
  [[nodiscard]] std::string plural() const { return path.substr(path.rfind('/') + 1); }
  /// The path with the selector and `query`.
  [[nodiscard]] std::string url(std::string_view query) const;
  /// Moves on to the kind's next version. After the last it goes back to the first, and gives false.
  bool tryNextVersion();
  /// Turns "not found" into what it means for this collection.
  [[nodiscard]] Error explain(Error error) const;

  bool operator==(const Collection&) const = default;
};

}  // namespace gpumuster::kube
