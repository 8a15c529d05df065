#include "node/features/feature_file.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gpumuster::node {
namespace {

struct Directives {
  std::optional<WallTime> expiry;
  bool noLabel = false;
  bool noFeature = false;

  // Returns what is wrong with the directive, if anything.
  std::string apply(std::string_view directive) {
    const auto [name, argument] = cut(directive, "=");
    if (name == "expiry-time") {
      const auto time = parseTimestamp(trim(argument));
      if (!time) return "the expiry time is not like 2030-01-02T03:04:05Z";
      expiry = time;
    } else if (name == "no-label") {
      noLabel = true;
    } else if (name == "no-feature") {
      noFeature = true;
    } else {
      return fmt::format("there is no directive +{}", printable(name, 40));
    }
    return "";
  }
};

void record(Labels& entries, bool wanted, const std::string& name, const std::string& value) {
  entries.erase(name);
  if (wanted) entries.emplace(name, value);
}

}  // namespace

FeatureFile FeatureFile::parse(std::string_view text, WallTime now) {
  FeatureFile file;
  Directives directives;
  const char* lineEnd = contains(text, "\n") ? "\n" : "\r";
  for (int number = 1; !text.empty(); ++number) {
    const auto line = trim(cut(text, lineEnd).first);
    text = cut(text, lineEnd).second;
    if (line.starts_with("# +")) {
      const std::string problem = directives.apply(line.substr(3));
      if (!problem.empty()) file.warnings.push_back(fmt::format("line {}: {}", number, problem));
    }
    if (line.empty() || line.starts_with('#') || (directives.expiry && *directives.expiry <= now)) continue;

    const std::string name = printable(cut(line, "=").first);
    const std::string value = contains(line, "=") ? printable(cut(line, "=").second) : "true";
    record(file.labels, !std::exchange(directives.noLabel, false), name, value);
    record(file.features, !std::exchange(directives.noFeature, false), name, value);
    if (directives.expiry && (!file.expires || directives.expiry < file.expires)) file.expires = directives.expiry;
  }
  return file;
}

}  // namespace gpumuster::node
