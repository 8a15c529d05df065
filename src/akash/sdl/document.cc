#include "akash/sdl/document.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "akash/sdl/scalars.h"
#include "base/text.h"

namespace gpumuster::sdl {
namespace {

// Go reads the version as lenient semver: "v2" is 2.0.0, and anything from 2.1.0 on has the rules of 2.1.
bool readIsVersion20(const Node& node, Reader& reader) {
  const std::string text = reader.text(node);
  if (node.kind != Node::Kind::Scalar) return false;
  const auto [release, preRelease] = cut(cut(trim(text, " v"), "+").first, "-");
  const auto [major, rest] = cut(release, ".");
  const auto [minor, patch] = cut(rest, ".");
  const auto part = [](std::string_view digits) { return digits.empty() ? 0 : parseInteger(digits).value_or(-1); };
  const std::tuple version(part(major), part(minor), part(patch));
  const bool is20 = version == std::tuple(2, 0, 0) && preRelease.empty();
  const bool isLater =
      std::min(part(minor), part(patch)) >= 0 && version >= std::tuple(2, 1, preRelease.empty() ? 0 : 1);
  if (text != "2.0" && text != "2.1") {
    reader.refuse(is20 || isLater ? kTs : kBoth, node, fmt::format("there is no SDL version '{}'", printable(text, 40)),
                  R"(write "2.0" or "2.1")");
  }
  return is20;
}

void readReclamation(const Node& node, Reader& reader) {
  reader.record(node, {"min_window"});
  const Node& window = reader.required(kBoth, node, "min_window", "24h");
  const std::string text = reader.text(window);
  if (window.kind != Node::Kind::Scalar) return;
  const bool simple = tsMilliseconds(text) && text[0] != '0' && !isDigit(text.back()) && !text.ends_with("ms");
  if (!(reader.isTs() ? simple : isPositiveGoDuration(text))) {
    reader.refuse(kBoth, window, "'min_window' must be a duration above zero",
                  "write a whole number and h, m or s, as in 24h");
  }
}

void readEndpoint(const Node& node, Reader& reader) {
  const std::string& name = node.key;
  if (name.size() < 2 || name[0] < 'a' || name[0] > 'z' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    reader.refuseKey(kBoth, node, fmt::format("'{}' cannot name an endpoint", name),
                     "use two or more lower-case letters, digits, - and _, beginning with a letter");
  }
  reader.record(node, {"kind"});
  const Node& kind = reader.required(kBoth, node, "kind", "ip");
  if (reader.isScalar(kind)) reader.expectOneOf(kBoth, kind, {"ip"});
}

bool isDenomination(std::string_view denom) {
  return denom.size() >= 3 && denom.size() <= 128 && isAlphanumeric(denom[0]) && !isDigit(denom[0]) &&
         std::ranges::all_of(denom, [](char c) { return isAlphanumeric(c) || contains("/:._-", {&c, 1}); });
}

Price readPrice(const Node& node, Reader& reader) {
  reader.record(node, {"denom", "amount"});
  const Node& denom = reader.required(kBoth, node, "denom", "uakt");
  Price price{reader.text(denom)};
  reader.expectOneOf(isDenomination(price.denom) ? kTs : kBoth, denom, {"uakt", "uact"});

  const Node& amount = reader.required(kBoth, node, "amount", "1000");
  if (!reader.isScalar(amount)) return price;
  price.amount = chainDecimal(reader.isTs() ? jsText(amount) : amount.text).value_or("");
  if (price.amount.empty() || (reader.isTs() && isJsString(amount) && amount.text.starts_with('+'))) {
    reader.refuse(kBoth, amount, "'amount' must be a number above zero, with at most 18 decimals",
                  "write it like 1000 or 0.5");
  } else if (price.amount.find_first_not_of("0.") == std::string::npos) {
    reader.refuse(kGo, amount, "the price is zero", "write the most that you would pay for each block");
  }
  return price;
}

Placement readPlacement(const Node& node, Reader& reader) {
  Placement placement{&node, {.name = node.key}};
  reader.record(node, {"attributes", "signedBy", "pricing"});
  for (const Node& attribute : reader.entries(node["attributes"])) {
    if (!reader.isTs()) reader.isScalar(attribute);
    placement.group.attributes.push_back({attribute.key, reader.isTs() ? jsText(attribute) : attribute.text});
  }
  std::ranges::sort(placement.group.attributes);
  reader.record(node["signedBy"], {"allOf", "anyOf"});
  placement.group.signedByAll = reader.texts(node["signedBy"]["allOf"]);
  placement.group.signedByAny = reader.texts(node["signedBy"]["anyOf"]);
  for (const Node& price :
       reader.entries(reader.required(kTs, node, "pricing", "{PROFILE: {denom: uakt, amount: 1000}}"))) {
    placement.prices.emplace(price.key, readPrice(price, reader));
  }
  return placement;
}

std::vector<Assignment> readAssignments(const Node& deployment, Reader& reader) {
  std::vector<Assignment> assignments;
  for (const Node& service : reader.entries(deployment)) {
    if (service.isNull())
      reader.refuse(kTs, service, fmt::format("'{}' has no placement", service.key), "add one below it");
    for (const Node& node : reader.entries(service)) {
      reader.record(node, {"profile", "count"});
      const auto count = reader.number(reader.required(kTs, node, "count", "1"));
      reader.expectWithin(kTs, node["count"], count, 1, kMaxUint32);
      // A count that could not be read must not also be reported as zero.
      assignments.push_back({&service, &node, reader.text(reader.required(kBoth, node, "profile", service.key)),
                             count.value_or(node["count"].isNull() ? 0 : 1)});
    }
  }
  std::ranges::sort(assignments, {}, [](const Assignment& one) { return std::tie(one.service(), one.placement()); });
  return assignments;
}

}  // namespace

Document readDocument(const Node& root, Reader& reader) {
  Document document{&root};
  reader.record(root, {"version", "include", "services", "profiles", "deployment", "endpoints", "reclamation"}, kBoth);
  document.isVersion20 = readIsVersion20(reader.required(kBoth, root, "version", R"("2.0")"), reader);
  reader.texts(root["include"]);
  readReclamation(root["reclamation"], reader);
  for (const Node& endpoint : reader.entries(root["endpoints"])) {
    readEndpoint(endpoint, reader);
    document.endpoints.emplace(endpoint.key, &endpoint);
  }

  document.assignments = readAssignments(
      reader.required(kBoth, root, "deployment", "{SERVICE: {PLACEMENT: {profile: PROFILE, count: 1}}}"), reader);
  std::set<std::string_view> usedServices;
  std::set<std::string_view> usedProfiles;
  for (const auto& assignment : document.assignments) {
    usedServices.insert(assignment.service());
    usedProfiles.insert(assignment.profile);
  }

  const Node& profiles = reader.required(kBoth, root, "profiles", "{compute: ..., placement: ...}");
  reader.record(profiles, {"compute", "placement"});
  for (const Node& node : reader.entries(reader.required(kBoth, profiles, "placement", "{NAME: {pricing: ...}}"))) {
    document.placements.emplace(node.key, readPlacement(node, reader));
  }
  for (const Node& node : reader.entries(reader.required(kBoth, profiles, "compute", "{NAME: {resources: ...}}"))) {
    reader.setInUse(usedProfiles.contains(node.key));
    document.profiles.emplace(node.key, readProfile(node, reader));
  }
  for (const Node& node : reader.entries(reader.required(kBoth, root, "services", "{NAME: {image: IMAGE}}"))) {
    reader.setInUse(usedServices.contains(node.key));
    document.services.emplace(node.key, readService(node, document.isVersion20, reader));
  }
  reader.setInUse(true);
  return document;
}

}  // namespace gpumuster::sdl
