#include <array>
#include <map>

#include "api/metrics/ledger_metrics.h"

namespace gpumuster::api {
namespace {

using ledger::Scheme;

// A card as one scheduler sees it: with only what it has handed out itself.
struct RegisteredCard {
  std::string_view node;
  const ledger::Registration* registration;
  ledger::Charge held;
  std::vector<const ledger::Holding*> holdings;
};

std::vector<RegisteredCard> registeredCards(NodeLedgers nodes, Scheme scheme) {
  std::vector<RegisteredCard> cards;
  for (const auto& node : nodes) {
    for (const auto& account : node->cards) {
      if (account.registration(scheme) == nullptr) continue;
      RegisteredCard& card = cards.emplace_back(RegisteredCard{node->node().name, account.registration(scheme)});
      for (const auto& holding : account.holdings) {
        if (holding.scheme == scheme) card.held += card.holdings.emplace_back(&holding)->charge;
      }
    }
  }
  return cards;
}

// Memory is in units of the memory factor.
void writeVolcano(const std::vector<RegisteredCard>& cards, MetricsText& text) {
  struct Row {
    SampleLabels labels;
    std::int64_t holders, memory, cores, limit;
  };
  std::vector<Row> ofCards;
  std::vector<Row> ofPods;
  for (const RegisteredCard& card : cards) {
    const auto rowOf = [&](SampleLabels labels, const ledger::Charge& charge) {
      const std::int64_t unit = card.registration->unitBytes;
      return Row{std::move(labels), charge.slots, charge.memoryBytes / unit, static_cast<std::int64_t>(charge.cores),
                 card.registration->memoryBytes / unit};
    };
    ofCards.push_back(rowOf({{"NodeName", card.node}, {"devID", card.registration->id}}, card.held));
    for (const ledger::Holding* holding : card.holdings)
      ofPods.push_back(rowOf(SampleLabels(ofCards.back().labels)
                                 .add({{"podName", holding->podName()}, {"podNamespace", holding->namespaceName()}}),
                             holding->charge));
  }
  const auto write = [&](const char* name, const char* help, const std::vector<Row>& rows, std::int64_t Row::* value) {
    text.family(fmt::format("volcano_vgpu_device_{}", name), help);
    for (const Row& row : rows) text.sample(row.*value, row.labels);
  };
  write("shared_number", "Containers that hold a share of the card.", ofCards, &Row::holders);
  write("allocated_memory", "The card's promised memory, in units of the memory factor.", ofCards, &Row::memory);
  write("allocated_cores", "The card's promised compute, in percent.", ofCards, &Row::cores);
  write("memory_limit", "The card's memory, in units of the memory factor.", ofCards, &Row::limit);
  write("memory_allocation_for_a_certain_pod", "The memory that one pod holds of the card.", ofPods, &Row::memory);
  write("core_allocation_for_a_certain_pod", "The compute that one pod holds of the card.", ofPods, &Row::cores);
}

class HamiWriter {
 public:
  HamiWriter(const std::vector<RegisteredCard>& cards, bool legacy, MetricsText& text)
      : cards_(cards), legacy_(legacy), text_(text) {}

  void writeCards() {
    std::vector<SampleLabels> untyped;
    std::vector<SampleLabels> typed;
    for (const RegisteredCard& card : cards_) {
      const ledger::Registration& one = *card.registration;
      untyped.push_back({{name("node", "nodeid"), card.node},
                         {name("device_uuid", "deviceuuid"), one.id},
                         {name("device_index", "deviceidx"), std::to_string(one.index)},
                         {"zone", "vGPU"}});
      typed.emplace_back(untyped.back()).add({{name("device_type", "devicetype"), one.type}});
    }
    const auto write = [&](const char* current, const char* old, const char* help, const auto& writeOne) {
      text_.family(name(current, old), help);
      for (std::size_t at = 0; at < cards_.size(); ++at) writeOne(cards_[at], at);
    };
    using Card = const RegisteredCard&;
    write("hami_gpu_memory_limit_bytes", "GPUDeviceMemoryLimit", "The card's registered memory.",
          [&](Card card, std::size_t at) { text_.sample(card.registration->memoryBytes, typed[at]); });
    write("hami_gpu_core_limit_ratio", "GPUDeviceCoreLimit", "The card's registered compute, in percent.",
          [&](Card card, std::size_t at) {
            text_.sample(card.registration->type.starts_with("AMD") ? 100 : card.registration->cores, typed[at]);
          });
    write("hami_gpu_core_allocated_ratio", "GPUDeviceCoreAllocated", "The card's promised compute, in percent.",
          [&](Card card, std::size_t at) { text_.fraction(card.held.cores, typed[at]); });
    write("hami_gpu_shared_count", "GPUDeviceSharedNum", "Containers that hold a share of the card.",
          [&](Card card, std::size_t at) { text_.sample(card.held.slots, typed[at]); });
    write("hami_node_gpu_memory_allocated_ratio", "nodeGPUMemoryPercentage",
          "The promised part of the card's memory, from 0 to 1.", [&](Card card, std::size_t at) {
            text_.fraction(
                static_cast<double>(card.held.memoryBytes) / static_cast<double>(card.registration->memoryBytes),
                (legacy_ ? untyped : typed)[at]);
          });
    write("hami_gpu_memory_allocated_bytes", "GPUDeviceMemoryAllocated", "The card's promised memory.",
          [&](Card card, std::size_t at) {
            text_.sample(
                card.held.memoryBytes,
                typed[at].add({{name("device_cores", "devicecores"), std::to_string(card.registration->cores)}}));
          });
    write("hami_node_gpu_overview", "nodeGPUOverview", "The card's promised memory, with its limits as labels.",
          [&](Card card, std::size_t at) {
            text_.sample(card.held.memoryBytes,
                         typed[at].add({{name("device_memory_limit", "devicememorylimit"),
                                         std::to_string(card.registration->memoryBytes / ledger::kMebibyte)}}));
          });
  }

  void writeContainers() {
    std::vector<std::pair<SampleLabels, ledger::Charge>> rows;
    for (const RegisteredCard& card : cards_) {
      for (const ledger::Holding* holding : card.holdings) {
        std::map<std::size_t, ledger::Charge> byGroup;
        for (const auto& holder : holding->holders) byGroup[holder.group] += holder.charge();
        for (const auto& [group, charge] : byGroup) {
          rows.emplace_back(SampleLabels{{name("namespace", "podnamespace"), holding->namespaceName()},
                                         {name("node", "nodename"), card.node},
                                         {name("pod", "podname"), holding->podName()},
                                         {name("container_index", "containeridx"), std::to_string(group)},
                                         {name("device_uuid", "deviceuuid"), card.registration->id},
                                         {"zone", "vGPU"}},
                            charge);
        }
      }
    }
    text_.family(name("hami_vgpu_memory_allocated_bytes", "vGPUMemoryAllocated"),
                 "The memory that one container holds of the card.");
    for (const auto& [labels, charge] : rows) text_.sample(charge.memoryBytes, labels);
    text_.family(name("hami_vgpu_core_allocated_ratio", "vGPUCoreAllocated"),
                 "The compute that one container holds of the card, in percent.");
    for (const auto& [labels, charge] : rows) text_.fraction(charge.cores, labels);
  }

 private:
  [[nodiscard]] const char* name(const char* current, const char* old) const { return legacy_ ? old : current; }

  const std::vector<RegisteredCard>& cards_;
  bool legacy_;
  MetricsText& text_;
};

}  // namespace

void writeCompatMetrics(NodeLedgers nodes, const CompatMetrics& compat, MetricsText& text) {
  if (compat.volcano) writeVolcano(registeredCards(nodes, Scheme::VolcanoVgpu), text);
  for (const bool legacy : {false, true}) {
    if (!(legacy ? compat.hamiLegacy : compat.hami)) continue;
    const auto cards = registeredCards(nodes, Scheme::Hami);
    HamiWriter writer(cards, legacy, text);
    writer.writeCards();
    writer.writeContainers();
  }
}

}  // namespace gpumuster::api
