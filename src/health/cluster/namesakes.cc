#include "health/cluster/namesakes.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/features.h"

namespace gpumuster::health {
namespace {

using Basis = NodeClaim::Basis;
using Claims = std::vector<const NodeClaim*>;

std::string clusterIn(const NodeClaim& claim) { return claim.sample->cluster.value_or(""); }

std::string hostIn(const NodeClaim& claim) {
  return claim.sample->hostNames.empty() ? "" : claim.sample->hostNames.front();
}

// Equal for the claims that could be taken for one machine's.
std::string contestedName(const NodeClaim& claim) {
  if (!claim.node.empty()) return claim.node;
  const std::string host = lowerCase(hostIn(claim));
  const std::string_view shortName = cut(host, ".").first;
  return isDigits(shortName) ? host : std::string(shortName);
}

std::string vendorIn(const NodeClaim& claim) {
  return claim.sample->cards.empty() ? "" : claim.sample->cards.front().vendor;
}

Names identitiesIn(const NodeClaim& claim) {
  Names uuids;
  for (const CardSample& card : claim.sample->cards) {
    if (!card.id.uuid.empty() && !card.id.uuid.starts_with("#")) uuids.insert(card.id.uuid);
  }
  return uuids;
}

bool areTwoMachines(const NodeClaim& a, const NodeClaim& b) {
  const Names first = identitiesIn(a);
  const Names second = identitiesIn(b);
  if (std::ranges::any_of(first, [&](const std::string& uuid) { return second.contains(uuid); })) return false;
  return clusterIn(a) != clusterIn(b) || (vendorIn(a) == vendorIn(b) && !first.empty() && !second.empty());
}

bool areSeveralMachines(const Claims& claims) {
  std::map<std::string, const NodeClaim*> firstOfVendor;
  return std::ranges::any_of(claims, [&](const NodeClaim* claim) {
    const NodeClaim* first = firstOfVendor.emplace(vendorIn(*claim), claim).first->second;
    return areTwoMachines(*claims.front(), *claim) || areTwoMachines(*first, *claim);
  });
}

// Empty if it cannot be told.
Names homeClusters(std::span<const NodeClaim> claims) {
  Names proven;
  Names named;
  for (const NodeClaim& claim : claims) {
    if (claim.sample->cluster && !claim.node.empty() && claim.basis != Basis::Refuted)
      (claim.basis == Basis::Proof ? proven : named).insert(clusterIn(claim));
  }
  return !proven.empty() || named.size() > 1 ? proven : named;
}

struct Rivalry {
  /// Those that are not, or may not be, of the machine that has the name.
  Claims apart;
  bool isAmbiguous = false;
};

Rivalry settleRivals(const Claims& rivals, const Names& home) {
  if (rivals.front()->node.empty()) return {areSeveralMachines(rivals) ? rivals : Claims()};
  const auto proven = std::ranges::find(rivals, Basis::Proof, &NodeClaim::basis);
  Rivalry rivalry;
  Claims possible;
  for (const NodeClaim* claim : rivals) {
    if (claim->basis == Basis::Proof) continue;
    const bool isForeign = claim->basis == Basis::Refuted || (!home.empty() && !home.contains(clusterIn(*claim))) ||
                           (proven != rivals.end() && areTwoMachines(**proven, *claim));
    (isForeign ? rivalry.apart : possible).push_back(claim);
  }
  rivalry.isAmbiguous = !possible.empty() && (home.empty() || areSeveralMachines(possible));
  if (rivalry.isAmbiguous) rivalry.apart.insert(rivalry.apart.end(), possible.begin(), possible.end());
  return rivalry;
}

// Its cluster's labels, and the exporter's address where those do not tell it from the others.
std::string matchersFor(const NodeClaim& claim, bool sharesCluster) {
  const std::string cluster = clusterIn(claim);
  if ((!cluster.empty() && !sharesCluster) || claim.sample->hostNames.empty()) return cluster;
  return fmt::format("{}{}instance=\"{}\"", cluster, cluster.empty() ? "" : ",", claim.sample->hostNames.back());
}

}  // namespace

Namesakes tellApart(std::span<const NodeClaim> claims) {
  const Names home = homeClusters(claims);
  std::map<std::string, Claims> byName;
  for (const NodeClaim& claim : claims) {
    if (claim.sample->cluster) byName[contestedName(claim)].push_back(&claim);
  }
  Namesakes namesakes{std::vector<std::string>(claims.size())};
  std::vector<std::string> ambiguous;
  Names clusters;
  for (const auto& [name, rivals] : byName) {
    const Rivalry rivalry = settleRivals(rivals, home);
    if (rivalry.isAmbiguous) ambiguous.push_back(name);
    std::map<std::string, int> perCluster;
    for (const NodeClaim* claim : rivals) ++perCluster[clusterIn(*claim)];
    for (const NodeClaim* claim : rivalry.apart) {
      namesakes.ownNames[static_cast<std::size_t>(claim - claims.data())] =
          fmt::format("{}{{{}}}", hostIn(*claim), matchersFor(*claim, perCluster[clusterIn(*claim)] > 1));
      if (rivalry.isAmbiguous && !clusterIn(*claim).empty()) clusters.insert('\'' + clusterIn(*claim) + '\'');
    }
  }
  if (ambiguous.empty()) return namesakes;
  namesakes.ambiguity = fmt::format(
      "several clusters' series have the names of this one's nodes, so none counts for {}; choose this cluster's with "
      "--prometheus-selector{}",
      nameSome(ambiguous), clusters.empty() ? "" : ", as in " + nameSome({clusters.begin(), clusters.end()}));
  return namesakes;
}

}  // namespace gpumuster::health
