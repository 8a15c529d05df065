#pragma once

#include "akash/sdl/reader.h"

// Manifests and groups as JSON, in the spellings of Akash's various clients.
namespace gpumuster::sdl {

/// Whether the document is one of these, and not an SDL.
bool isWireDocument(const Node& root);

/// A list of groups or one group, of either kind; or an object that holds such lists. Where it has both kinds, they
/// are joined. Groups come out by name, services by name and units by id, whatever their order was.
Deployment readWireDocument(const Node& root, Reader& reader);

/// Gives a manifest the prices and requirements of its groups, matching by name and resource id. Mismatches are
/// reported at `at`.
void joinGroups(Deployment& manifest, const Deployment& groups, const Node& at, Reader& reader);

}  // namespace gpumuster::sdl
