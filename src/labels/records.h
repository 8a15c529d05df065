#pragma once

#include <string>
#include <vector>

#include "labels/wanted.h"

// The annotations in which a Node remembers who may remove what.
namespace gpumuster::labels {

/// What NFD puts before a key that has no slash, and leaves out in its lists.
constexpr std::string_view kFeaturePrefix = "feature.node.kubernetes.io/";

std::string withFeaturePrefix(std::string_view key);
/// Whether the key is under kubernetes.io, other than under feature.node.kubernetes.io.
bool isReservedKey(std::string_view key);

/// {"label": {ORIGIN: "key,key"}, "taint": ...}, with keys shortened as in NFD's lists.
constexpr std::string_view kOwnedAnnotation = "gpumuster.dev/owned";

/// Stands in for "nfd/" in the origin of a label that is only kept because something depends on it.
constexpr std::string_view kKeptOrigin = "nfd/kept/";

/// The origin of each key that gpumuster owns.
using Owned = ByField<Labels>;

/// An annotation that cannot be read owns nothing.
Owned readOwned(const Node& node);
/// Empty if nothing is owned.
std::string encodeOwned(const Owned& owned);

std::string nfdListName(Field field, const std::string& instance);
/// The keys in NFD's list, in its order.
std::vector<std::string> readNfdList(const Node& node, Field field, const std::string& instance);
/// From keys and their values. Taints keep their order, and the rest are sorted.
std::string encodeNfdList(Field field, const std::vector<std::pair<std::string, std::string>>& entries);

}  // namespace gpumuster::labels
