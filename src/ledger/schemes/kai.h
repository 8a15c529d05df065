#pragma once

#include "model/objects.h"

namespace gpumuster::ledger {

/// Whether KAI keeps its reservation pods there.
bool isKaiReservationNamespace(std::string_view name);
/// Whether it holds a card from the kubelet for KAI, which deletes it when the last pod of its group has gone.
bool isKaiReservation(const Pod& pod);
/// The groups of a pod that may hold a device. Each is a card that it shares, or reserves.
std::vector<std::string> kaiGroupsOf(const Pod& pod);

}  // namespace gpumuster::ledger
