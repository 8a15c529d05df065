#include "gpus/inferred_cards.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "gpus/accounts.h"
#include "gpus/capacity.h"
#include "gpus/mig.h"
#include "gpus/naming.h"
#include "model/akash_labels.h"

namespace gpumuster {
namespace {

std::size_t cardCount(std::optional<std::int64_t> claimed) {
  return static_cast<std::size_t>(std::clamp<std::int64_t>(claimed.value_or(0), 0, kMaxInferredCards));
}

// One entry for each card that has that label.
struct ModelCounts {
  std::size_t cards = 0;
  std::vector<std::string> rams;
  std::vector<std::string> interfaces;
};

// The labels keep the name, memory and kind of interface; the catalog may supply the rest.
Card fromAkashTerms(CatalogEntry terms, const Catalog& catalog) {
  auto entries = catalog.named(terms.vendor, terms.name);
  Card card{.evidence = Evidence::AkashLabels, .catalogued = !entries.empty()};
  std::erase_if(entries, [&](const CatalogEntry* entry) {
    return entry->memorySize != terms.memorySize || akashInterface(entry->interface) != terms.interface;
  });
  if (!entries.empty()) terms = *entries.front();
  card.model = std::move(terms);
  if (entries.size() != 1) card.model.deviceId.clear();
  card.memoryBytes = memorySizeBytes(card.model.memorySize);
  return card;
}

// As few cards as could hold that many instances, each as full as can be.
std::vector<Card> cardsForInstances(Card card, const std::string& name, std::int64_t instances) {
  const auto profile = MigProfile::parse(name);
  if (!profile) return {};
  std::int64_t perCard = MigProfile::slicesOf(card.product) / profile->computeSlices;
  // The names' sizes are rounded.
  if (card.memoryBytes && profile->computeSlices == profile->gpuSlices)
    perCard = std::min(perCard, *card.memoryBytes * 11 / 10 / profile->memoryBytes);
  perCard = std::max<std::int64_t>(perCard, 1);
  std::vector<Card> cards;
  card.migEnabled = true;
  for (; instances > 0 && std::ssize(cards) < kMaxInferredCards; instances -= perCard)
    cards.emplace_back(card).migInstances.assign(static_cast<std::size_t>(std::min(instances, perCard)),
                                                 {.profile = name});
  return cards;
}

// GFD describes one model on a node. Under the MIG strategy "single", its count and memory are the instances'.
std::vector<Card> cardsFromGfdLabels(const Node& node, const Catalog& catalog) {
  const auto label = [&](std::string_view name) { return labelValue(node.labels, fmt::format("nvidia.com/{}", name)); };
  const auto [product, instance] = cut(label("gpu.product"), "-MIG-");
  if (product.empty()) return {};

  Card card{.evidence = Evidence::GfdLabels, .product = std::string(product)};
  card.driverVersion = label("cuda.driver-version.full");
  const auto mebibytes = instance.empty() ? parseInteger(label("gpu.memory")).value_or(0) : 0;
  if (mebibytes > 0 && mebibytes <= kMaxReportNumber >> 20) card.memoryBytes = mebibytes << 20;
  const CatalogEntry* entry = matchNvidiaProduct(
      catalog, product,
      card.memoryBytes ? card.memoryBytes : memorySizeBytes(guessEntry("", "", product, {}).memorySize));
  card.catalogued = entry != nullptr;
  card.model = entry != nullptr ? *entry : guessEntry(std::string(kNvidiaVendorId), "", product, card.memoryBytes);
  if (entry == nullptr) card.model.interface.clear();
  if (!card.memoryBytes) card.memoryBytes = memorySizeBytes(card.model.memorySize);
  card.model.deviceId.clear();

  const std::int64_t count = parseInteger(label("gpu.count")).value_or(capacityOf(node, "nvidia.com/gpu").devices());
  return instance.empty() ? std::vector<Card>(cardCount(count), card)
                          : cardsForInstances(card, std::string(cut(instance, "-SHARED").first), count);
}

// MIG instances count as the cards that their slices would fill.
std::size_t cardsInCapacity(const Node& node, std::string_view vendor) {
  std::int64_t cards = 0;
  for (const auto& resource : kGpuResources) {
    if (resource.vendor == vendor) cards += capacityOf(node, resource.name).devices();
  }
  std::int64_t slices = 0;
  for (const auto& [name, amount] : node.capacity) {
    const auto profile =
        vendor == "nvidia" && name.starts_with("nvidia.com/mig-") ? MigProfile::parse(name) : std::nullopt;
    if (profile) slices += profile->computeSlices * capacityOf(node, cut(name, ".shared").first).devices();
  }
  const std::int64_t perCard = MigProfile::slicesOf("");
  return cardCount(cards + (slices + perCard - 1) / perCard);
}

}  // namespace

std::vector<Card> cardsFromAkashLabels(const LabelSet& labels, const Catalog& catalog) {
  std::map<std::pair<std::string, std::string>, ModelCounts> models;
  for (const auto& [key, value] : labels) {
    const auto label = AkashGpuLabel::parse(key);
    if (!label) continue;
    ModelCounts& counts = models[{label->vendor, label->model}];
    const std::size_t count = cardCount(parseInteger(value));
    if (!label->ram.empty()) {
      counts.rams.insert(counts.rams.end(), count, label->ram);
    } else if (!label->interface.empty()) {
      counts.interfaces.insert(counts.interfaces.end(), count, label->interface);
    } else {
      counts.cards = count;
    }
  }

  std::vector<Card> cards;
  for (auto& [model, counts] : models) {
    counts.rams.resize(counts.cards);
    counts.interfaces.resize(counts.cards);
    for (std::size_t i = 0; i < counts.cards && std::ssize(cards) < kMaxInferredCards; ++i) {
      const bool isLikeLast =
          i > 0 && counts.rams[i] == counts.rams[i - 1] && counts.interfaces[i] == counts.interfaces[i - 1];
      cards.push_back(
          isLikeLast
              ? cards.back()
              : fromAkashTerms({"", "", model.first, model.second, counts.interfaces[i], counts.rams[i]}, catalog));
    }
  }
  return cards;
}

std::vector<Card> inferredCards(const Node& node, const Catalog& catalog) {
  std::vector<Card> cards = cardsFromAkashLabels(node.labels, catalog);
  const auto countOf = [&](std::string_view vendor) {
    return static_cast<std::size_t>(
        std::ranges::count_if(cards, [&](const Card& card) { return card.model.vendor == vendor; }));
  };

  const auto gfd = cardsFromGfdLabels(node, catalog);
  if (countOf("nvidia") == 0) cards.insert(cards.end(), gfd.begin(), gfd.end());
  cards.resize(cardCount(std::ssize(cards)));
  for (auto& card : cards) {
    if (gfd.empty() || card.model.vendor != "nvidia") continue;
    card.driverVersion = gfd[0].driverVersion;
    if (card.model.name == gfd[0].model.name) card.product = gfd[0].product;
  }

  for (const std::string vendor : {"nvidia", "amd", "intel"}) {
    // GFD counts only one model, so where nothing is shared or divided the capacity has the others.
    const bool countsCards = vendor == "nvidia" && labelValue(node.labels, "nvidia.com/gpu.replicas") == "1" &&
                             !gfd.empty() && !gfd[0].migEnabled;
    const std::size_t known = countOf(vendor);
    if (known > 0 && !countsCards) continue;
    cards.insert(cards.end(), std::max(cardsInCapacity(node, vendor), known) - known,
                 {.evidence = Evidence::Capacity, .model = {.vendor = vendor}});
  }
  return cards;
}

}  // namespace gpumuster
