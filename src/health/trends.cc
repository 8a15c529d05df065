#include "health/trends.h"

#include <algorithm>

#include "health/checks/infiniband.h"

namespace gpumuster::health {

double Trends::rise(const std::string& name, double value, Duration window, WallTime now) {
  Counter& counter = counters_.try_emplace(name, Counter{value, now}).first->second;
  // A counter that falls was reset. What piled up while nobody looked is spread over that time.
  if (const double more = value - counter.value; more > 0) {
    if (counter.rises.empty() || now - counter.rises.back().first >= 1min) counter.rises.emplace_back(now, 0);
    counter.rises.back().second += more / std::max(1.0, std::chrono::duration<double>(now - counter.seen) / window);
  }
  counter.value = value;
  counter.seen = now;
  std::erase_if(counter.rises, [&](const auto& entry) { return now - entry.first > window; });
  double total = 0;
  for (const auto& entry : counter.rises) total += entry.second;
  return total;
}

void Trends::apply(HealthSample& healthSample, WallTime now) {
  constexpr auto kWindow = 5min;
  for (CardSample& card : healthSample.cards) {
    for (const auto& [counter, rate] : kRateSources) {
      const auto value = card.readings[counter];
      const std::string name = fmt::format("{} {}", card.id.name(), static_cast<int>(counter));
      if (value) card.readings.add(rate, rise(name, *value, kWindow, now) / kWindow.count());
    }
  }
  for (PortSample& port : healthSample.ports ? std::span(*healthSample.ports) : std::span<PortSample>()) {
    for (auto& counter : port.counters) {
      const auto* rule = std::ranges::find(kPortCounterRules, counter.name, &PortCounterRule::file);
      if (rule != kPortCounterRules.end())
        counter.rise = rise(port.name + counter.name, counter.value, rule->window, now);
    }
  }
  std::erase_if(counters_, [&](const auto& entry) { return now - entry.second.seen > 2h; });
}

}  // namespace gpumuster::health
