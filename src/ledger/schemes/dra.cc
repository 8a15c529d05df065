// Dynamic Resource Allocation: slices list a node's devices, and it is the claim that holds one, not the pod.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "gpus/mig.h"
#include "ledger/finding_codes.h"
#include "ledger/schemes/definition.h"

namespace gpumuster::ledger {
namespace dra {
namespace {

// "gpu.nvidia.com/node-1" gives "nvidia".
std::string vendorOf(std::string_view pool) {
  return std::string(cut(cut(cut(pool, "/").first, ".").second, ".").first);
}

std::string attribute(const SliceDevice& device, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto value = labelValue(device.attributes, name); !value.empty()) return printable(value, 128);
  }
  return "";
}

bool isPart(const SliceDevice& device) {
  const std::string type = attribute(device, {"type"});
  return type == "mig" || contains(type, "partition");
}

std::optional<std::int64_t> memoryIn(const Resources& amounts) {
  const std::int64_t bytes = amounts.find("memory").value_or(amounts["addressableMemory"]).whole();
  return bytes > 0 && bytes <= kMaxCardBytes ? std::optional(bytes) : std::nullopt;
}

// Of the card that the device is, or is a part of.
GpuIdentity identityOf(const ResourceSlice& slice, const SliceDevice& device) {
  const bool part = isPart(device);
  return {vendorOf(slice.pool), attribute(device, {part ? "parentUUID" : "uuid"}),
          lowerCase(attribute(device, {"parentPciAddr", "pciBusID", "pciAddr", "pciAddress"})),
          attribute(device, {"productName", "model"}), part ? std::nullopt : memoryIn(device.capacity)};
}

// A driver that rewrites a pool leaves the older slices for a moment.
std::vector<const ResourceSlice*> currentSlices(const NodeState& state) {
  std::map<std::string_view, std::int64_t> newest;
  for (const auto& slice : state.slices) {
    std::int64_t& generation = newest.try_emplace(slice->pool, slice->generation).first->second;
    generation = std::max(generation, slice->generation);
  }
  std::vector<const ResourceSlice*> current;
  for (const auto& slice : state.slices) {
    if (slice->generation == newest[slice->pool]) current.push_back(slice.get());
  }
  return current;
}

struct Device {
  const ResourceSlice* slice;
  const SliceDevice* device;
  /// Its place among the builder's cards.
  std::size_t card;
  bool held = false;
};

void reportTooManyCards(NodeLedgerBuilder& builder, const ResourceSlice& slice) {
  builder.report(kRegistrationMalformed.finding(
      {.summary = fmt::format("a card in the ResourceSlice {} is left out: the node has more than {} cards", slice.name,
                              kMaxRegisteredCards),
       .evidence = {"pool " + slice.pool},
       .action = "check the DRA driver on the node"}));
}

// Whole cards go first, since they describe a card better than its parts do. Doing it again changes nothing.
std::vector<Device> recognizeDevices(NodeLedgerBuilder& builder) {
  std::vector<Device> devices;
  std::size_t nextNameless = 0;
  for (const bool parts : {false, true}) {
    for (const ResourceSlice* slice : currentSlices(builder.state())) {
      for (const SliceDevice& device : slice->devices) {
        if (isPart(device) != parts) continue;
        const GpuIdentity identity = identityOf(*slice, device);
        auto& cards = builder.cards();
        const bool isNameless = identity.uuid.empty() && identity.pciAddress.empty();
        if (isNameless && parts) continue;
        const auto isSameAgain = [&](const CardAccount& one) {
          return one.scheme == Scheme::Dra && one.card.uuid.empty() && one.card.model.vendor == identity.vendor;
        };
        const auto again = isNameless ? std::find_if(cards.begin() + static_cast<std::ptrdiff_t>(nextNameless),
                                                     cards.end(), isSameAgain)
                                      : cards.end();
        if (cards.size() >= kMaxRegisteredCards && again == cards.end() && builder.find(identity.uuid) == nullptr &&
            builder.find(identity.pciAddress) == nullptr) {
          reportTooManyCards(builder, *slice);
          continue;
        }
        CardAccount& account = again != cards.end() ? *again : builder.recognize(identity);
        if (!account.scheme) account.scheme = Scheme::Dra;
        if (account.card.driverVersion.empty()) account.card.driverVersion = attribute(device, {"driverVersion"});
        devices.push_back({slice, &device, static_cast<std::size_t>(&account - cards.data())});
        if (isNameless) nextNameless = devices.back().card + 1;
      }
    }
  }
  return devices;
}

void registerCards(NodeLedgerBuilder& builder) { recognizeDevices(builder); }

Holder holderOf(const SliceDevice& device, const Card& card, const Resources& consumed) {
  Holder holder{.memoryBytes = memoryIn(device.capacity), .cores = 100, .share = 1};
  if (isPart(device)) {
    holder.migProfile = attribute(device, {"type"}) == "mig" ? attribute(device, {"profile"}) : "";
    const auto profile = MigProfile::parse(holder.migProfile);
    const auto cardBytes = static_cast<double>(card.memoryBytes.value_or(0));
    holder.share = profile         ? profile->shareOf(card.product)
                   : cardBytes > 0 ? std::min(static_cast<double>(holder.memoryBytes.value_or(0)) / cardBytes, 1.0)
                                   : 0;
    holder.cores = 100 * holder.share;
  }
  if (!device.divisible) return holder;
  // By memory where the device has any, and otherwise by what it takes most of.
  double part = 0;
  for (const auto& [name, capacity] : device.capacity) {
    if (capacity.isZero() || (holder.memoryBytes && name != "memory")) continue;
    part = std::max(part,
                    std::min(static_cast<double>(consumed[name].milli()) / static_cast<double>(capacity.milli()), 1.0));
  }
  holder.share *= part;
  holder.memoryBytes = memoryIn(consumed);
  holder.cores.reset();
  return holder;
}

using NamePair = std::pair<std::string_view, std::string_view>;

// Which of a node's pods and containers use each claim.
class ClaimUsers {
 public:
  explicit ClaimUsers(const NodeLedgerBuilder& builder) : pods_(builder.pods()) {
    std::map<NamePair, std::size_t> placeByName;
    for (std::size_t place = 0; place < pods_.size(); ++place) {
      const Pod& pod = *pods_[place];
      placeByName[{pod.namespaceName, pod.name}] = place;
      for (const std::string& claim : pod.devices->claims) uses_[{pod.namespaceName, claim}].try_emplace(place);
      for (const PodContainer& container : pod.devices->containers) {
        for (const ClaimUse& use : container.claims)
          uses_[{pod.namespaceName, use.claim}][place].emplace_back(&container, use.request);
      }
    }
    for (const auto& claim : builder.state().claims) {
      auto& byPod = uses_[{claim->namespaceName, claim->name}];
      for (const std::string& name : claim->reservedFor) {
        if (const auto pod = placeByName.find({claim->namespaceName, name}); pod != placeByName.end())
          byPod.try_emplace(pod->second);
      }
    }
  }

  // Each pod on the node that uses the grant, with each of its containers that does, or with none.
  [[nodiscard]] std::vector<std::pair<Shared<Pod>, std::string>> of(const ResourceClaim& claim,
                                                                    const Grant& grant) const {
    std::vector<std::pair<Shared<Pod>, std::string>> users;
    for (const auto& [place, uses] : uses_.at({claim.namespaceName, claim.name})) {
      const PodContainer* last = nullptr;
      for (const auto& [container, request] : uses) {
        const bool usesIt = request.empty() || request == grant.request || request == cut(grant.request, "/").first;
        if (usesIt && std::exchange(last, container) != container) users.emplace_back(pods_[place], container->name);
      }
      if (last == nullptr) users.emplace_back(pods_[place], "");
    }
    if (users.empty()) users.emplace_back();
    return users;
  }

 private:
  /// Containers, each with the request that it names.
  using Uses = std::vector<std::pair<const PodContainer*, std::string_view>>;

  std::span<const Shared<Pod>> pods_;
  /// By the claim's namespace and name, and then by the pod's place.
  std::map<NamePair, std::map<std::size_t, Uses>> uses_;
};

// `device` is null if no slice lists it.
void enterGrant(NodeLedgerBuilder& builder, const Shared<ResourceClaim>& claim, const Grant& grant, Device* device,
                const ClaimUsers& claimUsers) {
  const bool isKnown = device != nullptr;
  if (isKnown) device->held = !device->device->divisible;
  Holder holder = isKnown ? holderOf(*device->device, builder.cards()[device->card].card, grant.consumed) : Holder();
  holder.claim = claim->name;
  const auto users = claimUsers.of(*claim, grant);
  holder.parts = std::ssize(users);
  for (const auto& [pod, container] : users) {
    holder.container = container;
    Holding holding{pod, claim, Scheme::Dra, {holder}};
    isKnown ? builder.hold(builder.cards()[device->card], std::move(holding))
            : builder.holdUnplaced(vendorOf(grant.pool), std::move(holding));
    ++holder.part;
  }
  if (isKnown) return;
  builder.report(
      kClaimUnknownDevice.finding({.namespaceName = claim->namespaceName,
                                   .summary = fmt::format("the ResourceClaim {} holds {}, which no ResourceSlice lists",
                                                          objectKey(claim->namespaceName, claim->name), grant.device),
                                   .evidence = {"pool " + grant.pool},
                                   .action = "check the DRA driver on the node"}),
      users.front().first.get());
}

// Parts overlap, so what is left follows from the counters: as much as the largest devices that still fit add up to.
void limitWhatIsLeft(NodeLedgerBuilder& builder, const std::vector<Device>& devices) {
  std::map<std::pair<std::string, std::string>, Resources> left;
  for (const ResourceSlice* slice : currentSlices(builder.state())) {
    for (const auto& [name, amounts] : slice->counters) left[{slice->pool, name}] = amounts;
  }
  const auto consume = [&](const Device& one) {
    bool fits = true;
    for (const auto& [set, amounts] : one.device->consumes) {
      for (const auto& [name, amount] : amounts) fits = fits && amount <= left[{one.slice->pool, set}][name];
    }
    for (const auto& [set, amounts] : one.device->consumes) {
      Resources& counters = left[{one.slice->pool, set}];
      for (const auto& [name, amount] : amounts)
        counters.set(name, fits || one.held ? counters[name] - amount : counters[name]);
    }
    return fits;
  };
  std::vector<std::pair<double, const Device*>> idle;
  for (const Device& one : devices) {
    CardAccount& account = builder.cards()[one.card];
    account.partsLeft = 0;
    if (one.held) consume(one);
    if (one.device->tainted && !isPart(*one.device)) account.withdrawn = "tainted in its ResourceSlice";
    if (!one.held && !one.device->tainted)
      idle.emplace_back(holderOf(*one.device, account.card, one.device->capacity).share, &one);
  }
  std::ranges::stable_sort(idle, std::greater(), &std::pair<double, const Device*>::first);
  for (const auto& [share, one] : idle) {
    if (auto& sum = builder.cards()[one->card].partsLeft; consume(*one)) sum = sum.value_or(0) + share;
  }
}

void enterHolders(NodeLedgerBuilder& builder) {
  for (const auto& pod : builder.pods()) {
    for (const PodContainer& container : pod->devices->containers) {
      for (const ClaimUse& use : container.claims) builder.settle(*pod, use.resource);
    }
  }
  std::vector<Device> devices = recognizeDevices(builder);
  if (devices.empty() && builder.state().claims.empty()) return;
  std::map<NamePair, Device*> byName;
  for (Device& one : devices) byName.try_emplace({one.slice->pool, one.device->name}, &one);
  Names pools;
  for (const auto& slice : builder.state().slices) pools.insert(slice->pool);
  const ClaimUsers users(builder);
  for (const auto& claim : builder.state().claims) {
    for (const Grant& grant : claim->grants) {
      if (claim->nodeName != builder.node().name && !pools.contains(grant.pool)) continue;
      const auto device = byName.find({grant.pool, grant.device});
      enterGrant(builder, claim, grant, device != byName.end() ? device->second : nullptr, users);
    }
  }
  limitWhatIsLeft(builder, devices);
}

void addRequests(const Pod& pod, const RequestContext& context, GpuRequests& requests) {
  for (const std::string& name : pod.devices->claims) {
    const ResourceClaim* claim = context.fleet != nullptr ? context.fleet->claim(pod.namespaceName, name) : nullptr;
    if (claim == nullptr) continue;
    for (const ClaimRequest& request : claim->requests) {
      const bool isForGpus = contains(request.deviceClass, "gpu") || request.deviceClass.starts_with("mig.");
      if (isForGpus)
        requests.push_back({.scheme = Scheme::Dra,
                            .resource = request.deviceClass,
                            .cards = std::clamp<std::int64_t>(request.count, 1, kMaxUnits),
                            .claim = name});
    }
  }
}

}  // namespace
}  // namespace dra

SchemeDefinition draScheme() {
  return {.scheme = Scheme::Dra,
          .registerCards = dra::registerCards,
          .enterHolders = dra::enterHolders,
          .addRequests = dra::addRequests};
}

}  // namespace gpumuster::ledger
