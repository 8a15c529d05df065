#include "controllers/problem_board.h"

namespace gpumuster::controllers {
namespace {

std::size_t indexOf(const labels::Problem& problem) { return static_cast<std::size_t>(problem.kind); }

}  // namespace

void ProblemBoard::set(const std::string& subject, std::vector<labels::Problem> problems, const ObjectReference& node) {
  if (problems.size() > kMaxProblems) problems.erase(problems.begin() + kMaxProblems, problems.end());
  const std::scoped_lock lock(mutex_);
  const auto before = std::exchange(bySubject_[subject], {});
  for (labels::Problem& problem : problems) {
    const auto entry = standing_.try_emplace(problem, 0).first;
    bySubject_[subject].push_back(entry);
    if (entry->second++ > 0) continue;
    ++raised_.at(indexOf(problem));
    log::warning("{}{}", problem.about ? "" : node.name + ": ", problem.message);
    events.add({problem.about.value_or(node), "Label", std::string(labels::kProblemReasons.at(indexOf(problem))),
                problem.message});
  }
  for (const auto entry : before) {
    if (--entry->second == 0) standing_.erase(entry);
  }
  if (problems.empty()) bySubject_.erase(subject);
}

void ProblemBoard::clear() {
  const std::scoped_lock lock(mutex_);
  bySubject_.clear();
  standing_.clear();
  events.clear();
}

void ProblemBoard::writeMetrics(MetricsText& metrics) const {
  const std::scoped_lock lock(mutex_);
  decltype(raised_) now{};
  for (const auto& [problem, subjects] : standing_) ++now.at(indexOf(problem));
  const auto write = [&](const decltype(raised_)& counts) {
    for (std::size_t i = 0; i < counts.size(); ++i)
      metrics.sample(counts.at(i), {{"reason", labels::kProblemReasons.at(i)}});
  };
  metrics.family("gpumuster_label_problems",
                 "Distinct problems that cost or keep a label now. The log and Events name them.");
  write(now);
  metrics.family("gpumuster_label_errors_total", "Problems that have cost or kept a label since the start.");
  write(raised_);
}

}  // namespace gpumuster::controllers
