#include "controllers/group_writer.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/writes.h"

namespace gpumuster::controllers {
namespace {

// A group's own status changes with each write, and must not cause every node to be judged again.
bool asksTheSame(const LabelInputs& a, const LabelInputs& b) {
  const auto question = [](const Shared<FeatureGroup>& group) { return std::tie(group->uid, group->spec); };
  return a.namespaces == b.namespaces && std::ranges::equal(a.groups, b.groups, {}, question, question);
}

}  // namespace

void GroupWriter::judge(const Fleet& fleet, const labels::Settings& settings) {
  auto earlier = std::exchange(judged_, {});
  if (!inputs_ || !asksTheSame(*inputs_, *fleet.labelInputs) || settings_ != settings.nfd) earlier.clear();
  inputs_ = fleet.labelInputs;
  settings_ = settings.nfd;
  std::set<labels::Problem> problems;
  for (const auto& state : fleet.nodes) {
    Judged& node = judged_[state->node->name] = std::move(earlier[state->node->name]);
    const Shared<StoredReport> report = state->report() != nullptr ? state->stored : nullptr;
    if (node.memberships.empty() || node.report != report || node.features != state->features) {
      node = {report, state->features};
      node.memberships = labeller_.memberships(*state, *inputs_, settings, node.problems);
    }
    problems.insert(node.problems.begin(), node.problems.end());
  }
  context_.board.set("(groups)", {problems.begin(), problems.end()});
}

bool GroupWriter::write(const FeatureGroup& group, const Names& members, const std::stop_token& stop) {
  const std::string name = objectKey(group.namespaceName, group.name);
  const auto reply = context_.api.call(kube::patchGroupStatus(group, members), stop);
  if (reply) {
    context_.problems.clear("groups");
    log::info("the NodeFeatureGroup {} has {}", name, counted(std::ssize(members), "node"));
  } else if (reply.error().kind != ErrorKind::Conflict && reply.error().kind != ErrorKind::NotFound &&
             !stop.stop_requested()) {
    context_.problems.raise("groups", reply.error().message);
  }
  return reply.has_value();
}

Duration GroupWriter::step(const std::stop_token& stop) {
  const Instant now = context_.clock.now();
  if (now < nextSample_) return nextSample_ - now;
  nextSample_ = now + 1s;
  const labels::Settings settings = context_.usableSettings();
  if (!context_.mayWrite("nfd") || !settings.families.nfd || !context_.fleet.knows({kindOf<FeatureGroup>()})) return 1s;
  if (context_.fleet.labelInputs()->groups.empty() || settings.nfd->master.noPublish) {
    judged_.clear();
    context_.board.set("(groups)", {});
    return kUntilWoken;
  }

  judge(*context_.fleet.fleet(), settings);
  bool done = true;
  for (std::size_t index = 0; index < inputs_->groups.size(); ++index) {
    const FeatureGroup& group = *inputs_->groups[index];
    Names members;
    for (const auto& [name, node] : judged_) {
      if (node.memberships[index].value_or(group.nodes.contains(name))) members.insert(name);
    }
    if (members != group.nodes) done = write(group, members, stop) && done;
  }
  return done ? kUntilWoken : 5s;
}

}  // namespace gpumuster::controllers
