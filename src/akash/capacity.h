#pragma once

#include <string>

#include "akash/inventory.h"

// How much a storage class holds.
namespace gpumuster::akash {

bool isLocalPath(const StorageClass& storageClass);
bool isCeph(const StorageClass& storageClass);

/// Classes with the same one draw on the same space.
std::string backingStoreOf(const StorageClass& storageClass);

/// Fails, saying why and then what to do, if the class cannot be measured. `localDisks` is the ephemeral storage of
/// the nodes that offer it, which is where local-path volumes are.
Result<ResourcePair> measureStorage(const StorageClass& storageClass, const Fleet& fleet, Quantity localDisks);

}  // namespace gpumuster::akash
