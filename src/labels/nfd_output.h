#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "labels/plan.h"
#include "labels/settings.h"
#include "nfd/engine.h"

namespace gpumuster::labels {

/// A file, an object or a rule, as something that gives output.
struct Author {
  std::string origin;
  /// For messages.
  std::string title;
  std::optional<ObjectReference> object;
};

/// An entry as it was written, before prefixes, references and restrictions.
struct Offer {
  Field field;
  std::string key;
  std::string value;
  Author author;
  std::string reason;
  Ownership claim = Ownership::Own;
};

/// Adds an offer for each entry, except for a key without a slash whose prefixed twin is there too.
void offerAll(Field field, const Labels& entries, const Author& author, const std::string& reason,
              std::vector<Offer>& offers);

using RuleObserver = std::function<void(const nfd::Rule&, const nfd::RuleResult&)>;

/// Runs the rules of one file or object in order, and returns their offers. A rule that fails is reported to `wanted`
/// and keeps what it gave before; so does the whole list if it could not be read.
std::vector<Offer> runRules(const Result<std::vector<nfd::Rule>>& rules, const Author& author, nfd::Engine& engine,
                            Wanted& wanted, bool explain, const RuleObserver& observe = nullptr);

/// Wants those of the offers that nfd-master would write, later ones overriding. `engine` resolves their @ values.
void acceptOffers(const std::vector<Offer>& offers, nfd::Engine& engine, const Node& node, const Settings& settings,
                  Plan& plan);

}  // namespace gpumuster::labels
