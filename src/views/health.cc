#include "views/health.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "views/findings.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

using triage::Verdict;

constexpr std::array kWorstFirst{Verdict::Failed, Verdict::Unknown, Verdict::Warning, Verdict::Ok};

std::int64_t cardsThatAre(Verdict verdict, const triage::NodeHealth& machine) {
  return std::ranges::count(machine.cards, verdict, &triage::CardHealth::verdict);
}

std::int64_t cardsThatAre(Verdict verdict, const triage::FleetHealth& health) {
  std::int64_t count = 0;
  for (const triage::NodeHealth& machine : health.machines) count += cardsThatAre(verdict, machine);
  return count;
}

void listCards(const triage::FleetHealth& health, FunctionRef<void(const Json&)> add) {
  for (const Verdict verdict : kWorstFirst) {
    for (const triage::NodeHealth& machine : health.machines) {
      for (const triage::CardHealth& card : machine.cards) {
        if (card.verdict != verdict) continue;
        add({{"node", orNull(machine.name)},
             {"uuid", orNull(card.id.uuid)},
             {"pci_address", orNull(card.id.pciAddress)},
             {"product", orNull(card.product)},
             {"health", triage::verdictName(verdict)}});
      }
    }
  }
}

std::string healthDocument(const triage::FleetHealth& health, const Picture& picture, Format format) {
  Json counts;
  std::size_t cards = 0;
  for (const Verdict verdict : kWorstFirst) {
    counts[triage::verdictName(verdict)] = cardsThatAre(verdict, health);
    cards += counts.back().get<std::size_t>();
  }
  return renderDocument({{"source", picture.source},
                         {"verdict", triage::verdictName(health.verdict)},
                         {"cards", std::move(counts)},
                         {"withheld_cards", picture.fleet->withholding.withheld},
                         {"findings", faultsJson(health.findings)},
                         {"unchecked", openChecksJson(health.unchecked)},
                         {"gpus", Json::array()}},
                        format, {{"gpus", cards, [&](const auto& add) { listCards(health, add); }}});
}

std::string healthTotals(const triage::FleetHealth& health, const Withholding& withholding) {
  std::vector<std::string> parts;
  std::int64_t total = 0;
  for (const Verdict verdict : kWorstFirst) {
    const std::int64_t count = cardsThatAre(verdict, health);
    total += count;
    if (count > 0) parts.push_back(fmt::format("{} {}", count, triage::verdictName(verdict)));
  }
  if (total == 0) return "No card is known.";
  const std::string withheld =
      withholding.withheld > 0 ? fmt::format(" Withheld from fit and the inventory: {}.", withholding.withheld) : "";
  return fmt::format("{}: {}.{}", counted(total, "card"), join(parts, ", "), withheld);
}

// In a large fleet, only the machines that need a look.
std::string machinesTable(const triage::FleetHealth& health, Format format) {
  constexpr std::size_t kMostListedWhole = 20;
  constexpr std::size_t kMostListed = 50;
  Table table{{"NODE", "HEALTH", "FAILED", "UNKNOWN", "WARNING", "OK"}, {}};
  for (const Verdict verdict : kWorstFirst) {
    for (const triage::NodeHealth& machine : health.machines) {
      const bool isLeftOut =
          (verdict == Verdict::Ok && health.machines.size() > kMostListedWhole) || table.rows.size() == kMostListed;
      if (machine.verdict != verdict || isLeftOut) continue;
      auto& row = table.rows.emplace_back(std::vector{machine.name, std::string(triage::verdictName(verdict))});
      for (const Verdict column : kWorstFirst) row.push_back(std::to_string(cardsThatAre(column, machine)));
    }
  }
  const std::size_t more = health.machines.size() - table.rows.size();
  if (health.machines.size() < 2 || table.rows.empty()) return "";
  return '\n' + renderTable(table, format) + (more > 0 ? fmt::format("\n... and {} more\n", more) : "");
}

}  // namespace

triage::FleetHealth healthOf(const Picture& picture) {
  return triage::assessFleet(*picture.fleet, *picture.ledger(), picture.now, picture.query.node);
}

std::string renderHealth(const Picture& picture, Format format) {
  const triage::FleetHealth health = healthOf(picture);
  if (isDocument(format)) return healthDocument(health, picture, format);
  if (format == Format::Csv) return findingsCsv(health.findings);
  const bool needsWord = std::ranges::any_of(health.findings, [&](const Finding& one) {
    const auto node = picture.fleet->node(one.node);
    return one.severity == Severity::Failed && (one.xid || one.sxid || one.code == "card-missing") && node &&
           !node->node->uid.empty();
  });
  return (format == Format::Markdown ? "# GPU health\n\n" : "") +
         verdictLine(health.verdict, healthTotals(health, picture.fleet->withholding), format) +
         machinesTable(health, format) + findingsAndOpenChecks(health.findings, health.unchecked, format) +
         (needsWord ? "\nIf a card stays failed after its repair or removal, run 'gpumuster acknowledge'.\n" : "") +
         sourceFooter(picture.source, format);
}

}  // namespace gpumuster::views
