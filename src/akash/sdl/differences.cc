#include "akash/sdl/differences.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "akash/sdl/wire.h"
#include "base/text.h"

namespace gpumuster::sdl {
namespace {

constexpr std::string_view kHashAdvice = "; a provider refuses a manifest whose hash is not the one on the chain";

// In UTF-8, U+2028 and U+2029 begin so.
constexpr std::string_view kSeparatorsPrefix = "\xe2\x80";

// A field of a manifest's service, which has the same name in the SDL.
struct Field {
  const char* name;
  bool isInProfile;
  bool mayHoldSecrets;
  const char* cure;
};

constexpr auto kFields = std::to_array<Field>({
    {"cpu", true, false, "write whole millicores, as in 1005m"},
    {"memory", true, false, "write a whole number of Mi or Gi"},
    {"storage", true, false, "list the volumes from smallest to largest, each with its own whole number of Mi or Gi"},
    {"gpu", true, false, "write 'ram' in whole Gi, and 'nvidia:' with nothing after it for any model"},
    {"command", false, true, "leave out an empty list"},
    {"args", false, true, "leave out an empty list"},
    {"env", false, true, "leave out an empty list"},
    {"expose", false, false,
     "give each port a 'to', and leave out http_options that are 0; beside a local port, a leased IP's number always "
     "differs"},
    {"params", false, false, "leave out empty 'permissions'"},
    {"credentials", false, true, "leave out 'email' or use version 2.1, and remove spaces around the values"},
    {"count", false, false, "write the count without a leading zero"},
});

// "storage[0].name is "default" in Go and "data" in TypeScript".
std::string firstDifference(const std::string& path, const Json& go, const Json& ts) {
  if (go.is_array() && ts.is_array()) {
    if (go.size() != ts.size())
      return fmt::format("{} has {} in Go and {} in TypeScript", path, counted(std::ssize(go), "item"), ts.size());
    for (std::size_t i = 0; i < go.size(); ++i) {
      if (go[i] != ts[i]) return firstDifference(fmt::format("{}[{}]", path, i), go[i], ts[i]);
    }
  }
  if (go.is_object() && ts.is_object()) {
    for (const Json* side : {&go, &ts}) {
      for (auto member = side->begin(); member != side->end(); ++member) {
        const Json inGo = go.value(member.key(), Json());
        const Json inTs = ts.value(member.key(), Json());
        if (inGo != inTs) return firstDifference(path + '.' + member.key(), inGo, inTs);
      }
    }
  }
  return fmt::format("{} is {} in Go and {} in TypeScript", path, printable(toJsonText(go), 80),
                     printable(toJsonText(ts), 80));
}

const Service& serviceOf(const Deployment& deployment, const Assignment& assignment) {
  const Group& group = *std::ranges::lower_bound(deployment.groups, assignment.placement(), {}, &Group::name);
  return *std::ranges::lower_bound(group.services, assignment.service(), {}, &Service::name);
}

}  // namespace

void reportDifferences(const Document& document, const Deployment& go, const Deployment& ts, Reader& reader) {
  bool found = false;
  const auto report = [&](const Node& at, const std::string& difference, const char* cure) {
    found = true;
    reader.warn("hash-differs", at,
                fmt::format("the Go parser and the TypeScript library hash this differently: {}", difference),
                fmt::format("{}, or use one of the two throughout{}", cure, kHashAdvice));
  };
  // Hashing both takes longer than all the rest, so it is left for when something suggests a difference.
  bool mayDiffer = false;
  std::set<std::pair<std::string_view, std::string_view>> usedProfiles;
  for (const auto& assignment : document.assignments) {
    const Service& inGo = serviceOf(go, assignment);
    const Service& inTs = serviceOf(ts, assignment);
    if (!usedProfiles.emplace(assignment.placement(), assignment.profile).second && inGo.needs.id != inTs.needs.id) {
      report((*assignment.at)["profile"],
             "services that share a profile get one resource id in TypeScript, and one each in Go", "use version 2.1");
    }
    const Json goJson = serviceJson(inGo);
    const Json tsJson = serviceJson(inTs);
    const bool isSame = goJson == tsJson;
    mayDiffer = mayDiffer || !isSame || contains(toJsonText(goJson) + assignment.placement(), kSeparatorsPrefix);
    if (isSame) continue;
    for (const Field& field : kFields) {
      const Json goValue = (field.isInProfile ? goJson["resources"] : goJson).value(field.name, Json());
      const Json tsValue = (field.isInProfile ? tsJson["resources"] : tsJson).value(field.name, Json());
      if (goValue == tsValue) continue;
      const Node& parent = field.isInProfile ? *document.profiles.at(assignment.profile).at
                                             : *document.services.at(assignment.service()).at;
      report(parent[field.name].isWritten() ? parent[field.name] : *assignment.at,
             field.mayHoldSecrets ? fmt::format("'{}' differs", field.name)
                                  : firstDifference(field.name, goValue, tsValue),
             field.cure);
    }
  }
  if (!found && mayDiffer && hashedText(go, Dialect::Go) != hashedText(ts, Dialect::Ts)) {
    report(*document.root, "only Go escapes the characters U+2028 and U+2029", "remove them");
  }
}

void reportUnstableOrder(const Document& document, const Deployment& go, Reader& reader) {
  // Go's sort keeps equal items in order only up to this many.
  constexpr std::size_t kMaxStable = 12;
  const auto sortKey = [](const Expose& one) { return std::tie(one.service, one.port, one.proto, one.global); };
  for (const auto& assignment : document.assignments) {
    const auto& exposes = serviceOf(go, assignment).exposes;
    if (exposes.size() <= kMaxStable || std::ranges::adjacent_find(exposes, {}, sortKey) == exposes.end()) continue;
    reader.warn(
        "hash-uncertain", (*document.services.at(assignment.service()).at)["expose"],
        "among more than 12 exposed ports one is listed twice, and the Go parser may put those two in the other order",
        fmt::format("list each port once{}", kHashAdvice));
  }
}

}  // namespace gpumuster::sdl
