#pragma once

#include <optional>
#include <string_view>

#include "akash/sdl/deployment.h"
#include "akash/sdl/diagnostic.h"

namespace gpumuster::sdl {

constexpr std::size_t kMaxFileBytes = 1 << 20;
constexpr std::size_t kMaxAliasBytes = 8 << 20;

struct Options {
  Dialect dialect = Dialect::Go;
  /// Refuse all that the Go parser refuses, even where the meaning is plain.
  bool strict = false;
  /// With a manifest: its groups, to check it against.
  const Deployment* groups = nullptr;
};

struct Outcome {
  /// Null if there is an error.
  std::optional<Deployment> deployment;
  Diagnostics diagnostics;
};

/// Reads an SDL, or a manifest or groups as JSON, from UTF-8.
Outcome parse(std::string_view text, const Options& options = {});
/// The same, where the text has been surveyed already.
Outcome parse(std::string_view text, const yaml::Survey& survey, const Options& options);

}  // namespace gpumuster::sdl
