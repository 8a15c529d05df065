#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "base/time.h"
#include "targets.h"

// How targets take their input apart, and where they put it for a reader that wants a file.
namespace gpumuster::fuzz {

constexpr WallTime kNow(1'800'000'000s);

/// Runs the part that the first line names on the rest.
void dispatch(std::string_view bytes, std::initializer_list<Target> parts);

/// Cut into short pieces, whose sizes follow from the content.
std::vector<std::string_view> piecesOf(std::string_view bytes);

/// The text after each line "== NAME", up to the next such line.
using Sections = std::map<std::string_view, std::string_view>;
Sections sectionsOf(std::string_view bytes);

/// One of the files in tests/fuzz/seeds.
std::string readSeed(std::string_view name);

/// Writes below a directory that lasts as long as the process, and returns the file's path.
std::string writeScratch(std::string_view relative, std::string_view content);
std::string scratchPath(std::string_view relative);

}  // namespace gpumuster::fuzz
