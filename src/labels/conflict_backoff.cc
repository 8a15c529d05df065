#include "labels/conflict_backoff.h"

#include <algorithm>

namespace gpumuster::labels {

const LabelConflictBackoff::Write* LabelConflictBackoff::undoneWrite(const Change& change, Instant now) const {
  const auto found = writes_.find(change.subject());
  const bool repeats =
      found != writes_.end() && found->second.value == change.value && now - found->second.at < kForgetAfter;
  return repeats ? &found->second : nullptr;
}

std::optional<Instant> LabelConflictBackoff::heldUntil(const Change& change, Instant now) const {
  const Write* last = undoneWrite(change, now);
  if (last == nullptr || last->repairs < kPromptRepairs) return std::nullopt;
  const Instant until = last->at + std::min<Duration>(1s * (1 << std::min(last->repairs - kPromptRepairs, 6)), 1min);
  return until > now ? std::optional(until) : std::nullopt;
}

std::vector<Change> LabelConflictBackoff::recordWrite(const std::vector<Change>& changes, Instant now) {
  std::vector<Change> contested;
  if (!std::exchange(hasWritten_, true) && changes.size() > kLargePatch) return contested;
  for (const Change& change : changes) {
    const Write* last = undoneWrite(change, now);
    const int repairs = last != nullptr ? last->repairs + 1 : 0;
    writes_[change.subject()] = {change.value, now, repairs};
    if (repairs == kPromptRepairs) contested.push_back(change);
  }
  return contested;
}

void LabelConflictBackoff::forgetOld(Instant now) {
  std::erase_if(writes_, [&](const auto& entry) { return now - entry.second.at >= kForgetAfter; });
}

}  // namespace gpumuster::labels
