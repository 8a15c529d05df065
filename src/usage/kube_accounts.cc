#include "usage/kube_accounts.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "gpus/mig.h"

namespace gpumuster::usage {
namespace {

using Amounts = std::map<std::string, double>;

constexpr const char* kVolcanoSlots = "volcano_sh_vgpu_number";

double amountOf(const Amounts& amounts, const std::string& resource) {
  const auto found = amounts.find(resource);
  return found == amounts.end() ? 0 : found->second;
}

// "nvidia_com_mig_1g_10gb_shared".
std::optional<MigProfile> profileOf(std::string_view resource) {
  std::vector<std::string> parts;
  for (const auto part : split(cut(resource, "nvidia_com_mig_").second, "_")) {
    if (!part.empty() && isDigit(part.front())) parts.emplace_back(part);
  }
  return MigProfile::parse(join(parts, "."));
}

bool countsCards(const std::string& resource) {
  return resource == "nvidia_com_gpu" || resource == "nvidia_com_gpu_shared" || resource == "amd_com_gpu" ||
         resource.starts_with("gpu_intel_com_");
}

struct Container {
  Amounts requests;
  /// It ends before the others begin, so they can have its cards.
  bool isInit = false;
};

struct KubeNode {
  Amounts capacity;
  /// In units times seconds.
  Amounts withdrawn;
  double seconds = 0;
  double down = 0;
  bool runsHami = false;
  /// That the exporter has listed lately.
  double mostCards = 0;
  std::vector<std::pair<std::string, const DcgmRecord::Card*>> cards;

  [[nodiscard]] std::string product() const { return cards.empty() ? "" : cards.front().second->product; }
  [[nodiscard]] std::string model() const {
    const auto isLikeFirst = [&](const auto& one) { return one.second->model == cards.front().second->model; };
    return !cards.empty() && std::ranges::all_of(cards, isLikeFirst) ? cards.front().second->model : kUnknown;
  }
  /// In cards, if no unit is a slot.
  [[nodiscard]] double nominal(const std::string& resource, double units) const {
    const auto profile = profileOf(resource);
    return profile ? units * profile->shareOf(product()) : countsCards(resource) ? units : 0;
  }
  [[nodiscard]] double nominalCapacity() const {
    double total = 0;
    for (const auto& [resource, units] : capacity) total += nominal(resource, units);
    return total;
  }

  /// In cards: what its units stand for. Whole cards have as many units each, so the exporter may have lost some.
  [[nodiscard]] double inCards() const {
    double listed = 0;
    bool hasInstances = false;
    for (const auto& [uuid, card] : cards) {
      listed += card->instances.empty() ? 1 : 0;
      for (const auto& [id, share] : card->instances) listed += share;
      hasInstances = hasInstances || !card->instances.empty();
    }
    const double units = nominalCapacity();
    if (listed == 0 || listed >= units) return units;
    if (hasInstances) return listed;
    if (mostCards > listed && std::fmod(units, mostCards) == 0) return mostCards;
    // Without a divisor nearby, the units are not divided evenly.
    for (double count = listed; count < 2 * listed; ++count) {
      if (std::fmod(units, count) == 0) return count;
    }
    return listed;
  }

  /// In card-seconds.
  [[nodiscard]] double withdrawnTime() const {
    if (nominalCapacity() == 0) {
      // Volcano has as many slots on each card.
      const double slots = amountOf(capacity, kVolcanoSlots);
      return slots > 0 ? amountOf(withdrawn, kVolcanoSlots) / slots * static_cast<double>(cards.size()) : 0;
    }
    double total = 0;
    for (const auto& [resource, units] : withdrawn) total += nominal(resource, units);
    return total * inCards() / nominalCapacity();
  }

  /// One container's requests, in cards. Null if it is a part of a card whose size is not known.
  [[nodiscard]] std::optional<double> shareOf(const Amounts& requests) const {
    const auto asked = [&](const char* resource) { return amountOf(requests, resource); };
    const double count = asked(kVolcanoSlots) + (runsHami ? asked("nvidia_com_gpu") : 0);
    const double mebibytes = asked("nvidia_com_gpumem") + asked("volcano_sh_vgpu_memory");
    const double percent = asked("nvidia_com_gpumem_percentage") + asked("volcano_sh_vgpu_memory_percentage");
    const double cores = (asked("nvidia_com_gpucores") + asked("volcano_sh_vgpu_cores")) / 100;
    if (count + mebibytes + percent + cores > 0) {
      const double size = cards.empty() ? 0 : cards.front().second->mebibytes.value_or(0);
      if (mebibytes > 0 && size <= 0) return std::nullopt;
      const double memory = mebibytes > 0 ? mebibytes / size : percent > 0 ? percent / 100 : 1;
      return std::max(count, 1.0) * std::min(std::max(memory, cores), 1.0);
    }
    double share = 0;
    for (const auto& [resource, units] : requests) share += nominal(resource, units);
    return nominalCapacity() > 0 ? share * inCards() / nominalCapacity() : share;
  }
};

std::string podKey(const Readout::Row& row) { return row["namespace"] + '/' + row["pod"]; }

// A Deployment's ReplicaSet has its name and a hash of consonants and digits.
std::string workloadIn(const Readout::Row& owner) {
  const std::string kind = owner["owner_kind"];
  const std::string name = owner["owner_name"];
  if (kind.empty() || kind == "<none>") return "";
  const std::size_t dash = name.rfind('-');
  const bool isHashed = dash != std::string::npos && name.size() - dash > 5 &&
                        name.find_first_not_of("bcdfghjklmnpqrstvwxz2456789", dash + 1) == std::string::npos;
  return kind == "ReplicaSet" && isHashed ? "Deployment/" + name.substr(0, dash) : kind + '/' + name;
}

class KubeAccounts {
 public:
  KubeAccounts(const Readout& readout, const DcgmRecord& dcgm, Slice& slice)
      : readout_(readout), dcgm_(dcgm), slice_(slice) {}

  Withdrawals run() {
    readNodes();
    placeCards();
    addRequesters();
    addOtherHolders();
    addCards();
    Withdrawals withdrawals;
    for (const auto& [name, node] : nodes_) {
      if (!node.withdrawn.empty()) withdrawals[name] = node.withdrawnTime();
    }
    return withdrawals;
  }

 private:
  void readNodes() {
    for (const auto& row : readout_[Measure::KubeCapacity]) {
      double& units = nodes_[row["node"]].capacity[row["resource"]];
      units = std::max(units, row.value);
    }
    for (const auto& row : readout_[Measure::KubeNodes]) nodes_[row["node"]].seconds = row.value;
    for (const auto& row : readout_[Measure::KubeNodesDown]) nodes_[row["node"]].down = row.value;
    for (const auto& row : readout_[Measure::KubeWithdrawn]) nodes_[row["node"]].withdrawn[row["resource"]] = row.value;
    for (const auto& row : readout_[Measure::KubeHamiNodes]) nodes_[row["node"]].runsHami = true;
    for (const auto& row : readout_[Measure::KubeRequests]) {
      const std::string resource = row["resource"];
      Container& container = requests_[podKey(row) + '/' + row["uid"]][row["container"]];
      container.requests[resource] = row.value;
      container.isInit = labelValue(*row.labels, "__name__") == kKubeInitRequests;
      if (resource.starts_with("nvidia_com_gpumem") || resource == "nvidia_com_gpucores")
        nodes_[row["node"]].runsHami = true;
    }
    for (const auto& row : readout_[Measure::KubeSidecars])
      requests_[podKey(row) + '/' + row["uid"]][row["container"]].isInit = false;
  }

  // The exporter may call its machine by its own pod's name, or by a short one.
  void placeCards() {
    std::map<std::string, std::string> nodeByHost;
    for (const auto& [name, node] : nodes_) nodeByHost.emplace(lowerCase(cut(name, ".").first), name);
    for (const auto& row : readout_[Measure::KubePods]) {
      const auto credits = dcgm_.credits.find(podKey(row));
      if (credits == dcgm_.credits.end()) continue;
      for (const auto& [uuid, credit] : credits->second) nodeByHost.emplace(dcgm_.cards.at(uuid).host, row["node"]);
    }
    for (const auto& [uuid, card] : dcgm_.cards) {
      auto known = nodeByHost.find(card.host);
      if (known == nodeByHost.end()) known = nodeByHost.find(lowerCase(cut(card.host, ".").first));
      const std::string name = nodes_.contains(card.host) || known == nodeByHost.end() ? card.host : known->second;
      nodes_[name].cards.emplace_back(uuid, &card);
      if (dcgm_.mostCards.contains(card.host)) nodes_[name].mostCards = dcgm_.mostCards.at(card.host);
      nodeOfCard_[uuid] = name;
    }
  }

  void addRequesters() {
    std::map<std::string, std::string> workloads;
    for (const auto& row : readout_[Measure::KubeOwners]) workloads[podKey(row)] = workloadIn(row);
    // The exporters that measure know a pod by its name alone.
    std::map<std::string, Tenure> byName;
    for (const auto& row : readout_[Measure::KubePods]) {
      const KubeNode& node = nodes_[row["node"]];
      double steady = 0;
      double initial = 0;
      for (const auto& [name, container] : requests_[podKey(row) + '/' + row["uid"]]) {
        const auto own = node.shareOf(container.requests);
        container.isInit ? initial = std::max(initial, own.value_or(1)) : steady += own.value_or(1);
        if (!own || (node.cards.empty() && own > 0)) slice_.caveats.insert(Caveat::UnitsAsCards);
      }
      if (steady + initial == 0) continue;
      requesters_.insert(podKey(row));
      const Tenure first{row["node"], kUnknown, node.model(), row["namespace"], row["pod"], workloads[podKey(row)]};
      byName.try_emplace(first.node + '/' + podKey(row), first).first->second.held +=
          std::max(steady, initial) * row.value;
    }
    for (auto& [name, tenure] : byName) slice_.tenures.push_back(std::move(tenure));
  }

  // Those with a ResourceClaim, or all of them where there is no kube-state-metrics.
  void addOtherHolders() {
    for (const auto& [pod, credits] : dcgm_.credits) {
      if (requesters_.contains(pod)) continue;
      const auto [namespaceName, name] = cut(pod, "/");
      for (const auto& [uuid, credit] : credits)
        slice_.tenures.push_back({nodeOfCard_[uuid], uuid, dcgm_.cards.at(uuid).model, std::string(namespaceName),
                                  std::string(name), "", "", credit.seconds});
    }
  }

  void addCards() {
    for (const auto& [name, node] : nodes_) {
      const auto listed = static_cast<double>(node.cards.size());
      const auto isDivided = [](const auto& one) { return !one.second->instances.empty(); };
      const double there =
          node.nominalCapacity() == 0 || std::ranges::any_of(node.cards, isDivided) ? listed : node.inCards();
      double seen = 0;
      for (const auto& [uuid, card] : node.cards) seen += card->seconds;
      // A card is there for as long as its node offers it, even while its exporter is down. Where more are listed than
      // offered, some may have replaced others.
      const double whole = std::max(there * node.seconds, seen);
      for (const auto& [uuid, card] : node.cards) {
        const double seconds = node.seconds == 0 ? card->seconds : listed > there ? whole / listed : node.seconds;
        slice_.cards.push_back({name, uuid, card->model, seconds, node.down, card->joules, card->pciAddress});
      }
      if (there > listed)
        slice_.cards.push_back(
            {name, kUnknown, node.model(), (there - listed) * node.seconds, (there - listed) * node.down});
      if (there > 0 && listed == 0) slice_.caveats.insert(Caveat::UnitsAsCards);
    }
  }

  const Readout& readout_;
  const DcgmRecord& dcgm_;
  Slice& slice_;
  std::map<std::string, KubeNode> nodes_;
  std::map<std::string, std::string> nodeOfCard_;
  /// By pod and container.
  std::map<std::string, std::map<std::string, Container>> requests_;
  std::set<std::string> requesters_;
};

}  // namespace

Withdrawals addKubeAccounts(const Readout& readout, const DcgmRecord& dcgm, Slice& slice) {
  return KubeAccounts(readout, dcgm, slice).run();
}

void addWithdrawals(const Withdrawals& withdrawals, Slice& slice) {
  if (withdrawals.empty()) return;
  std::map<std::string, double> heldOfCard;
  for (const Tenure& one : slice.tenures) {
    if (one.gpu != kUnknown) heldOfCard[one.gpu] += one.held;
  }
  const auto idleTimeOf = [&](const CardTime* card) {
    return std::max(card->existed - card->unavailable - amountOf(heldOfCard, card->gpu), 0.0);
  };
  // By node, and by whether the exporter lists them.
  std::map<std::pair<std::string, bool>, std::vector<CardTime*>> groups;
  for (CardTime& card : slice.cards) {
    if (withdrawals.contains(card.node)) groups[{card.node, card.gpu != kUnknown}].push_back(&card);
  }
  Withdrawals left = withdrawals;
  for (const auto& [key, cards] : groups) {
    double idle = 0;
    for (const CardTime* card : cards) idle += idleTimeOf(card);
    const double taken = std::min(left[key.first], idle);
    if (taken <= 0) continue;
    for (CardTime* card : cards) card->unavailable += taken * idleTimeOf(card) / idle;
    left[key.first] -= taken;
  }
}

}  // namespace gpumuster::usage
