#include "usage/dcgm.h"

#include "gpus/mig.h"
#include "gpus/naming.h"
#include "health/parsers/exporter_labels.h"

namespace gpumuster::usage {
namespace {

using Credit = DcgmRecord::Credit;

void addCards(const Readout& readout, const Catalog& catalog, DcgmRecord& record) {
  std::map<std::string, std::string> models;
  for (const auto& row : readout[Measure::DcgmCards]) {
    DcgmRecord::Card& card = record.cards[row["UUID"]];
    const auto names = health::hostNamesOf({*row.labels});
    card.host = names.empty() ? kUnknown : names.front();
    card.product = row["modelName"];
    card.pciAddress = health::cardIdOf({*row.labels}).pciAddress;
    const auto [model, isNew] = models.try_emplace(card.product);
    if (isNew) {
      const CatalogEntry* entry = matchProduct(catalog, "nvidia", card.product, std::nullopt);
      model->second = entry != nullptr ? entry->name.str() : modelName(card.product);
    }
    card.model = model->second.empty() ? kUnknown : model->second;
    // An exporter that comes back may call its machine by another name.
    card.seconds = std::min(card.seconds + row.value, readout.window.seconds());
  }
  for (const auto& row : readout[Measure::DcgmMostCards]) {
    if (const auto names = health::hostNamesOf({*row.labels}); !names.empty())
      record.mostCards[names.front()] = row.value;
  }
  for (const auto& row : readout[Measure::DcgmEnergy]) {
    if (record.cards.contains(row["UUID"])) record.cards[row["UUID"]].joules = row.value;
  }
  for (const auto& row : readout[Measure::DcgmMemory]) {
    if (record.cards.contains(row["UUID"]) && row.value > 0) record.cards[row["UUID"]].mebibytes = row.value;
  }
}

// By pod and card.
using Shares = std::map<std::pair<std::string, std::string>, Credit>;

// A pod whose processes the exporter cannot find reads as zero, so the shares count only where they explain the
// card's load. Each of them repeats the card's energy.
void addShares(const Shares& shares, DcgmRecord& record) {
  std::map<std::string, Credit> sums;
  for (const auto& [key, credit] : shares) {
    sums[key.second].seconds += credit.seconds;
    sums[key.second].busy += credit.busy;
  }
  for (auto [key, credit] : shares) {
    if (credit.seconds == 0) continue;
    const Credit& sum = sums[key.second];
    const auto whole = record.wholeCards.find(key.second);
    if (whole != record.wholeCards.end() && whole->second.busy * 0.75 > sum.busy + whole->second.seconds * 0.005)
      credit.isDoubted = true;
    const auto joules = record.cards.at(key.second).joules;
    const double part = sum.busy > 0 ? credit.busy / sum.busy : credit.seconds / sum.seconds;
    credit.joules = joules ? std::optional(*joules * part) : std::nullopt;
    record.credits[key.first][key.second] = credit;
  }
}

}  // namespace

DcgmRecord dcgmRecordOf(const Readout& readout, const Catalog& catalog) {
  DcgmRecord record;
  addCards(readout, catalog, record);
  // The rows of a pod's own processes stand beside the card's, which may name the same pod.
  Shares ofShares;
  for (const Measure measure : {Measure::DcgmRows, Measure::DcgmRowBusy, Measure::DcgmRowEnergy}) {
    for (const auto& row : readout[measure]) {
      const auto card = record.cards.find(row["UUID"]);
      if (card == record.cards.end()) continue;
      const auto profile = MigProfile::parse(row["GPU_I_PROFILE"]);
      if (profile) card->second.instances[row["GPU_I_ID"]] = profile->shareOf(card->second.product);
      const bool isShare = !row["vgpu"].empty();
      const double amount = row.value * (profile ? profile->shareOf(card->second.product) : 1);
      const auto addTo = [&](Credit& credit) {
        credit.isOwn = isShare != profile.has_value();
        if (measure == Measure::DcgmRowEnergy) credit.joules = credit.joules.value_or(0) + amount;
        if (measure != Measure::DcgmRowEnergy) (measure == Measure::DcgmRows ? credit.seconds : credit.busy) += amount;
      };
      if (!isShare && !profile) addTo(record.wholeCards[card->first]);
      if (const std::string pod = health::workloadOf({*row.labels}); !pod.empty())
        addTo(isShare ? ofShares[{pod, card->first}] : record.credits[pod][card->first]);
    }
  }
  addShares(ofShares, record);
  return record;
}

}  // namespace gpumuster::usage
