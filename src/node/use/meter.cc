#include "node/use/meter.h"

#include <algorithm>

#include "model/card_use.h"

namespace gpumuster::node {
namespace {

// Long enough for any scrape to find the last values of a container that has ended.
constexpr Duration kLinger = 5min;
constexpr std::size_t kMaxUsersOfACard = 1024;

struct OwnerPoll {
  std::optional<double> load = 0;
  std::optional<double> memoryBytes = 0;
};

// Where processes have no load of their own, the part's is its only owner's.
void attribute(const PartPoll& part, std::map<ProcessOwner, OwnerPoll>& owners) {
  const bool hasOneOwner = std::ranges::all_of(
      part.processes, [&](const ProcessPoll& one) { return one.owner == part.processes.front().owner; });
  double measured = 0;
  for (const ProcessPoll& one : part.processes) measured += one.load.value_or(0);
  for (const ProcessPoll& one : part.processes) {
    std::optional<double> load;
    if (one.load) {
      // The driver's figures for several processes can overlap.
      load = *one.load / std::max(measured, 1.0);
    } else if (part.load && (hasOneOwner || part.load == 0)) {
      load = *part.load / static_cast<double>(part.processes.size());
    }
    addUnlessUnknown(owners[one.owner].load, load);
    addUnlessUnknown(owners[one.owner].memoryBytes, one.memoryBytes);
  }
}

}  // namespace

std::optional<double> UseMeter::addEnergy(Card& card, const CardPoll& poll, double seconds) {
  const auto before = std::exchange(card.driversJoules, poll.joules);
  if (!poll.joules && !poll.watts) return std::nullopt;
  // The driver's count begins anew when it is loaded again.
  const double more = poll.joules && before ? (*poll.joules < *before ? *poll.joules : *poll.joules - *before)
                                            : poll.watts.value_or(0) * seconds;
  card.joules = card.joules.value_or(0) + more;
  return more;
}

void UseMeter::add(const CardPoll& poll, Instant now) {
  std::erase_if(cards_, [&](const auto& one) { return now - one.second.polledAt > longestStep_ + kLinger; });
  Card& card = cards_.try_emplace(poll.gpu, Card{now}).first->second;
  const Duration step = now - std::exchange(card.polledAt, now);
  const double seconds = step <= longestStep_ ? std::chrono::duration<double>(step).count() : 0;
  const auto joules = addEnergy(card, poll, seconds);
  if (poll.load) card.busySeconds = card.busySeconds.value_or(0) + *poll.load * seconds;

  std::map<ProcessOwner, OwnerPoll> owners;
  double processes = 0;
  for (const PartPoll& part : poll.parts) {
    attribute(part, owners);
    processes += static_cast<double>(part.processes.size());
  }
  // A load with no process shows that the list is incomplete.
  const bool isListed = !poll.parts.empty() && (processes > 0 || poll.load.value_or(0) == 0);
  card.processes = isListed ? std::optional(processes) : std::nullopt;
  std::optional<double> total = 0;
  for (const auto& [owner, one] : owners) addUnlessUnknown(total, one.load);
  if (isListed && total) card.attributedSeconds += seconds;

  std::erase_if(card.users, [&](const auto& one) { return now - one.second.seenAt > kLinger; });
  for (auto& [owner, user] : card.users) user.isRunning = user.isRunning && owners.contains(owner);
  for (const auto& [owner, one] : owners) {
    if (card.users.size() >= kMaxUsersOfACard && !card.users.contains(owner)) continue;
    User& user = card.users[owner];
    // A newcomer began at some time within the step.
    const double present = seconds == 0 ? 0 : user.isRunning ? 1 : 0.5;
    if (total) user.busySeconds += one.load.value_or(0) * seconds * present;
    const double part = total > 0 ? one.load.value_or(0) / *total : 1 / static_cast<double>(owners.size());
    if (joules && total) user.joules = user.joules.value_or(0) + *joules * part * present;
    user = {now, true, one.load, one.memoryBytes, user.busySeconds, user.joules};
  }
}

void UseMeter::writeMetrics(const std::string& node, Instant now, MetricsText& text) const {
  const auto isCurrent = [&](const Card& card) { return now - card.polledAt <= longestStep_; };
  const auto ofCards = [&](std::string_view name, const char* help, const auto& valueOf) {
    text.family(name, help);
    for (const auto& [gpu, card] : cards_) {
      const std::optional<double> value = isCurrent(card) ? valueOf(card) : std::optional<double>();
      if (value) text.fraction(*value, {{"node", node}, {"gpu", gpu}});
    }
  };
  const auto ofUsers = [&](std::string_view name, const char* help, const auto& valueOf) {
    text.family(name, help);
    for (const auto& [gpu, card] : cards_) {
      for (const auto& [owner, user] : card.users) {
        const std::optional<double> value = isCurrent(card) ? valueOf(user) : std::optional<double>();
        if (value)
          text.fraction(*value,
                        {{"node", node}, {"gpu", gpu}, {"pod_uid", owner.podUid}, {"container_id", owner.containerId}});
      }
    }
  };
  ofCards(kCardProcessesMetric, "The processes on the card. It is left out while they cannot be listed.",
          [](const Card& it) { return it.processes; });
  ofCards("gpumuster_card_busy_seconds_total", "The time in which the card worked.",
          [](const Card& it) { return it.busySeconds; });
  ofCards("gpumuster_card_attributed_seconds_total", "The time for which each process's part of its load is known.",
          [](const Card& it) { return it.attributedSeconds; });
  ofCards("gpumuster_card_energy_joules_total", "The energy that the card has drawn.",
          [](const Card& it) { return it.joules; });
  ofUsers(kUseRunningMetric, "1 for each container that has a process on the card.",
          [](const User& it) { return it.isRunning ? std::optional(1.0) : std::nullopt; });
  ofUsers(kUseLoadMetric, "The container's part of the card's load.",
          [](const User& it) { return it.isRunning && it.load ? std::optional(*it.load * 100) : std::nullopt; });
  ofUsers(kUseMemoryMetric, "The card's memory that the container uses.",
          [](const User& it) { return it.isRunning ? it.memoryBytes : std::nullopt; });
  ofUsers("gpumuster_use_busy_seconds_total", "The time in which the card worked for the container.",
          [](const User& it) { return it.busySeconds; });
  ofUsers("gpumuster_use_energy_joules_total",
          "The container's part of the card's energy: by load, and evenly while there is none.",
          [](const User& it) { return it.joules; });
}

}  // namespace gpumuster::node
