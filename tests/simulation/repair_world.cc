#include <algorithm>

#include "base/text.h"
#include "manifests.h"
#include "model/repair_json.h"
#include "repair_judge.h"
#include "stage.h"

namespace gpumuster::simulation {
namespace {

constexpr Duration kFailingTime = 4min;
// How long a pod takes to reach a node that has just been opened.
constexpr Duration kPodStart = 6s;

controllers::RepairOptions chooseOptions(Dice& dice) {
  controllers::RepairOptions options;
  options.policy = {.level = dice.percent(85)   ? RepairLevel::Reboot
                             : dice.percent(50) ? RepairLevel::Reset
                                                : RepairLevel::Drain,
                    .drainTimeout = dice.percent(20) ? 200s : 60s,
                    .stepTimeout = 90s,
                    .quietPeriod = 10s};
  const auto upTo = [&](std::size_t most) { return repair::Bound{static_cast<std::int64_t>(1 + dice.below(most))}; };
  options.atOnce = upTo(2);
  options.inTotal = upTo(4);
  options.stopAt = {dice.percent(25) ? 3 : 9};
  return options;
}

class RepairWorld final : Stage {
 public:
  RepairWorld(std::uint64_t seed, bool traces) : Stage(seed, traces) {
    for (const char* name : {"a", "b", "c", "d"}) {
      machines_[name].name = name;
      addNode(name);
    }
    store_.observer = [this](const Store::Change& change) { observe(change); };
  }

  Outcome run() && {
    try {
      startPrograms();
      for (int pods = 0; pods < 5; ++pods) schedulePod();
      scheduler_.runFor(10s);
      makeTrouble();
      awaitRest();
    } catch (const std::exception& failure) {
      fail(failure.what());
    }
    return std::move(outcome_);
  }

 private:
  using Trouble = void (RepairWorld::*)();

  void check(const Result<>& verdict) {
    if (!verdict) fail(verdict.error().message);
  }

  void observe(const Store::Change& change) {
    record(change);
    if (change.kind == kindOf<Node>() && change.after &&
        (!change.before || (isCordoned(change.before) && !isCordoned(change.after))))
      opensAt_[change.key] = scheduler_.elapsed() + kPodStart;
    if (!server_.isAnswering) return;
    check(judge_.checkWrite(change));
    if (change.kind == kindOf<Node>()) noteStep(change);
    if (change.kind != kindOf<Pod>() || change.after->object["metadata"]["labels"].contains("hangs")) return;
    scheduler_.after(dice_.between(100ms, 10s), [this, key = change.key] { endPod(key); });
  }

  void noteStep(const Store::Change& change) {
    const auto repairIn = [](const Shared<Stored>& node) {
      return repairOf({.annotations = Labels{{std::string(kRepairAnnotation),
                                              node->object["metadata"]["annotations"].value(kRepairAnnotation, "")}}});
    };
    const auto before = repairIn(change.before);
    const auto after = repairIn(change.after);
    if (!after || (before && before->step().at == after->step().at)) return;
    ++outcome_.faults[fmt::format("(the step {})", nameOf(after->step().kind))];
    if (after->request() != nullptr && dice_.percent(10))
      scheduler_.after(0ms, [this, name = change.key] { outliveFault(machines_.at(name)); });
  }

  // The daemon sleeps on a request, and wakes to a machine that is well.
  void outliveFault(FailingMachine& machine) {
    if (machine.isDown) return;
    note("a request that outlives its fault");
    daemons_[machine.name]->process.freeze(lasting(20s, 60s), dice_.percent(50));
    machine.faults = {};
    judge_.noteRecovery(machine.name);
  }

  static bool isCordoned(const Shared<Stored>& node) { return node->object["spec"].value("unschedulable", false); }

  void addNode(const std::string& name) {
    Json node = nodeManifest(name);
    node["metadata"]["labels"]["nvidia.com/gpu.deploy.device-plugin"] = "true";
    store_.put(kindOf<Node>(), std::move(node));
  }

  void editNode(const std::string& name, FunctionRef<void(Json&)> edit) {
    Json node = store_.get(kindOf<Node>(), name)->object;
    edit(node);
    store_.put(kindOf<Node>(), std::move(node));
  }

  void startPrograms() {
    for (auto& controller : controllers_) restart(controller, settings_, false, options_);
    for (auto& [name, machine] : machines_) {
      if (!machine.isDown) restart(daemons_[name], machine, hands_);
    }
  }

  FailingMachine& anyMachine() {
    return std::next(machines_.begin(), static_cast<int>(dice_.below(machines_.size())))->second;
  }

  Program& anyProgram() override {
    if (dice_.percent(30)) return *daemons_[anyMachine().name];
    return *controllers_.at(dice_.percent(80) == controllers_[0]->isLeader() ? 0 : 1);
  }

  void makeTrouble() {
    chooseLinkFaults();
    std::vector<Trouble> troubles(4, &RepairWorld::schedulePod);
    troubles.insert(troubles.end(), {&RepairWorld::failCard, &RepairWorld::finishPod});
    for (const Trouble trouble : std::initializer_list<Trouble>{
             &RepairWorld::crash, &RepairWorld::partition, &RepairWorld::freeze, &RepairWorld::setClock,
             &RepairWorld::restartServer, &RepairWorld::recover, &RepairWorld::rebootByHand, &RepairWorld::toggleCordon,
             &RepairWorld::request, &RepairWorld::recreateNode, &RepairWorld::deleteReport,
             &RepairWorld::toggleUpgrade}) {
      if (dice_.percent(30)) troubles.push_back(trouble);
    }
    failCard();
    for (const Duration end = scheduler_.elapsed() + kFailingTime;
         scheduler_.elapsed() < end && outcome_.failure.empty();) {
      if (!server_.isDown) (this->*troubles[dice_.below(troubles.size())])();
      scheduler_.runFor(dice_.percent(30) ? dice_.between(1ms, 100ms) : dice_.between(1ms, 12s));
      if (dice_.percent(60)) startPrograms();
      if (std::ranges::all_of(controllers_, &Controller::isLeader)) note("two leaders at once");
    }
  }

  // It is at rest once the judge is content twice, a reading apart.
  void awaitRest() {
    if (!outcome_.failure.empty()) return;
    scheduler_.runFor(lastingUntil_ - scheduler_.elapsed());
    trace("CALM");
    network_.faults = {};
    const Duration calmSince = scheduler_.elapsed();
    for (int content = 0; content < 2 && outcome_.failure.empty();) {
      startPrograms();
      scheduler_.runFor(20s);
      const auto verdict = judge_.checkAtRest();
      content = verdict ? content + 1 : 0;
      outcome_.timeToHeal = scheduler_.elapsed() - calmSince;
      if (!verdict && outcome_.timeToHeal > kRestingBound) fail("it does not come to rest: " + verdict.error().message);
    }
  }

  // The scheduler chooses a node that is open, and its binding lands a moment later, whatever has happened since.
  void schedulePod() {
    FailingMachine& machine = anyMachine();
    if (isCordoned(store_.get(kindOf<Node>(), machine.name)) || scheduler_.elapsed() < opensAt_[machine.name]) return;
    Json pod = podManifest(fmt::format("pod-{}", ++pods_), machine.name, "Running", 1);
    pod["metadata"]["labels"][dice_.percent(4) ? "protected" : dice_.percent(4) ? "hangs" : "app"] = "true";
    if (dice_.percent(96))
      pod["metadata"]["ownerReferences"] =
          Json::array({{{"apiVersion", "apps/v1"}, {"kind", "ReplicaSet"}, {"name", "web"}, {"controller", true}}});
    scheduler_.after(dice_.between(1ms, 2s), [this, &machine, pod] {
      auto* const free = std::ranges::find(machine.holders, "");
      if (free == machine.holders.end()) return;
      *free = pod["metadata"]["name"];
      store_.put(kindOf<Pod>(), pod);
      daemons_[machine.name]->noticeChange();
    });
  }

  void endPod(const std::string& key) {
    store_.erase(kindOf<Pod>(), key);
    for (auto& [name, machine] : machines_)
      std::ranges::replace(machine.holders, std::string(cut(key, "/").second), "");
  }

  void finishPod() { endPod(fmt::format("default/pod-{}", dice_.below(pods_ + 1))); }

  void failCard() {
    FailingMachine& machine = anyMachine();
    auto& fault = machine.faults.at(dice_.below(kMostCards));
    if (fault || dice_.percent(40)) return;
    note("a card's fault");
    const Remedy asks = dice_.percent(55) ? Remedy::Reset : dice_.percent(85) ? Remedy::Reboot : Remedy::Inspect;
    const Remedy cure = dice_.percent(70) ? asks : std::max(asks, dice_.percent(50) ? Remedy::Reboot : Remedy::Inspect);
    fault = {asks, cure, scheduler_.wallTime()};
    daemons_[machine.name]->noticeChange();
  }

  void recover() {
    FailingMachine& machine = anyMachine();
    if (!machine.hasFault()) return;
    note("a fault that ends by itself");
    machine.faults = {};
    judge_.noteRecovery(machine.name);
  }

  Result<> reset(FailingMachine& machine, std::size_t card) {
    check(RepairJudge::checkReset(machine, card));
    if (dice_.percent(20)) return Error{ErrorKind::Conflict, "in use by another client"};
    if (dice_.percent(10)) return unavailable("the reset failed");
    if (auto& fault = machine.faults.at(card); fault && fault->cure == Remedy::Reset) {
      fault.reset();
      judge_.noteRecovery(machine.name);
    }
    return {};
  }

  Result<> reboot(FailingMachine& machine) {
    if (dice_.percent(5)) return unavailable("the call failed");
    check(judge_.checkReboot(machine));
    powerCycle(machine);
    return {};
  }

  void rebootByHand() {
    note("a person's reboot");
    powerCycle(anyMachine());
  }

  void powerCycle(FailingMachine& machine) {
    if (std::exchange(machine.isDown, true)) return;
    daemons_[machine.name]->process.kill();
    scheduler_.after(lasting(5s, dice_.percent(10) ? 150s : 40s), [this, &machine] {
      ++machine.boots;
      machine.isDown = false;
      for (auto& fault : machine.faults) {
        if (fault && fault->cure != Remedy::Inspect) fault.reset();
      }
      for (const auto& [key, pod] : store_.list(kindOf<Pod>())) {
        if (pod->object["spec"]["nodeName"] == machine.name && pod->object["metadata"].contains("deletionTimestamp"))
          endPod(key);
      }
      restart(daemons_[machine.name], machine, hands_);
    });
  }

  // The annotation is for the judge, and the managed field is what the API server keeps.
  void toggleCordon() {
    note("a person's cordon or uncordon");
    editNode(anyMachine().name, [&](Json& node) {
      const bool cordons = !node["spec"].value("unschedulable", false) || dice_.percent(30);
      node["spec"]["unschedulable"] = cordons;
      node["metadata"].merge_patch(
          Json::parse(cordons ? R"({"annotations": {"example.com/cordoned": "yes"},
                        "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]})"
                              : R"({"annotations": {"example.com/cordoned": null}, "managedFields": null})"));
    });
  }

  void request() {
    note("a person's request");
    const std::string& name = anyMachine().name;
    judge_.allowOneMoreReboot(name);
    editNode(name, [](Json& node) { node["metadata"]["annotations"][std::string(kRepairRequestAnnotation)] = "now"; });
  }

  void toggleUpgrade() {
    note("another's maintenance");
    const std::string& name = anyMachine().name;
    const auto set = [this, &name](const char* state) {
      editNode(name, [&](Json& node) { node["metadata"]["labels"]["nvidia.com/gpu-driver-upgrade-state"] = state; });
    };
    set("drain-required");
    scheduler_.after(lasting(1s, 60s), [set] { set("upgrade-done"); });
  }

  void recreateNode() {
    note("a Node deleted and recreated");
    const std::string& name = anyMachine().name;
    judge_.allowOneMoreReboot(name);
    store_.erase(kindOf<Node>(), name);
    addNode(name);
  }

  void deleteReport() {
    note("a report deleted");
    store_.erase(kindOf<StoredReport>(), anyMachine().name);
  }

  const akash::LabelSettings settings_ = settingsFor({});
  const controllers::RepairOptions options_ = chooseOptions(dice_);
  const Hands hands_{std::bind_front(&RepairWorld::reset, this), std::bind_front(&RepairWorld::reboot, this)};
  FailingMachines machines_;
  RepairJudge judge_{store_, scheduler_, machines_, options_.policyFor(4)};
  std::size_t pods_ = 0;
  std::map<std::string, Duration> opensAt_;
  std::array<std::unique_ptr<Controller>, 2> controllers_;
  std::map<std::string, std::unique_ptr<RepairingDaemon>> daemons_;
};

}  // namespace

Outcome runRepairs(std::uint64_t seed, bool traces) { return RepairWorld(seed, traces).run(); }

}  // namespace gpumuster::simulation
