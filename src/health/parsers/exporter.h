#pragma once

#include <map>
#include <string>
#include <vector>

#include "health/parsers/captures.h"
#include "health/parsers/series.h"
#include "model/features.h"

namespace gpumuster::health {

/// Every metric's name that is read as that gauge.
std::vector<std::string> exporterNames(Gauge gauge);
/// The same, for all gauges.
std::vector<std::string> exporterNames();

/// Sorts the series of dcgm-exporter and of AMD's exporter into machines and cards.
class ExporterReadings {
 public:
  /// A series whose last sample is current. Other metrics are passed over.
  void add(const Series& series);
  /// Earlier samples of a known card's XID gauge.
  void addXidHistory(const Series& series);
  /// Sets a gauge of a card that is already known; with `adds`, it adds to it.
  void derive(const Series& series, Gauge gauge, bool adds);
  /// When the card was first scraped.
  void addFirstSeen(const Series& series);
  /// A card that was scraped some time ago.
  void addEarlier(const Series& series);
  /// The card's samples are too old to go by.
  void markStale(const Series& series);

  /// A selector's matchers for each card whose XID gauge is not zero, the gravest first.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> cardsWithXids() const;
  HealthSamples finish() &&;

 private:
  struct Card {
    CardSample sample;
    /// The label that identifies it, and its value.
    std::pair<std::string, std::string> matcher;
    std::vector<Series::Point> xids;
    std::optional<WallTime> firstSeen;
    /// By MIG instance: its memory and its activity.
    std::map<std::string, std::map<Gauge, double>> instances;
  };
  struct Machine {
    HealthSample healthSample;
    std::map<std::string, Card> cards;
    std::map<std::string, CardId> earlier;
    Names indices;
  };

  Machine& machineOf(const Series& series);
  Card* find(const Series& series);
  static void addXids(const Card& card, HealthSample& healthSample);

  std::map<std::string, Machine> machines_;
};

}  // namespace gpumuster::health
