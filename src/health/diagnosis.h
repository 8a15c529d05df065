#pragma once

#include <span>
#include <string>
#include <vector>

#include "health/limits.h"
#include "model/health_record.h"
#include "model/readings.h"

namespace gpumuster::health {

/// All that the witnesses of one machine show, with one fault for each card and cause. `known` lends each card the
/// identity that a witness lacks.
Diagnosis diagnose(std::span<const Testimony> testimonies, std::vector<CardId> known, const Limits& limits,
                   WallTime now);

/// Whether the witness has looked at the card's health, and the card has answered.
bool isEvidence(const CardSample& sample);
/// Whether one of them has the reading that would show the card's fault to be over.
bool couldRefute(std::span<const CardSample> samples, const Fault& fault);

/// One sample for each card, with all that any witness has read.
std::vector<CardSample> mergeSamples(std::span<const Testimony> testimonies);

/// Whether they are of the same cause and card.
bool isSameCause(const Fault& a, const Fault& b);
/// Keeps the worst of each cause, with the evidence of all; sorts them; and cuts them to what a report may hold.
void tidy(std::vector<Fault>& faults);

/// For a card that is known and gone, or with an empty `card` for a count that falls short.
Fault missingCard(const CardId& card, std::string evidence);

/// For a failure whose report is lost.
Fault rememberedFault(const Failure& failure);

}  // namespace gpumuster::health
