#pragma once

#include "akash/sdl/document.h"

namespace gpumuster::sdl {

constexpr std::size_t kMaxAssignments = 1000;
constexpr std::size_t kMaxManifestBytes = 4 << 20;

/// Reports a document that would grow past the limits above. Nothing further may then be done with it.
bool isWithinLimits(const Document& document, Diagnostics& diagnostics);

/// Reports the faults between its parts: names that lead nowhere, things used twice, and totals.
void checkRelations(const Document& document, Reader& reader);

}  // namespace gpumuster::sdl
