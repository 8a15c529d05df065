#include "world.h"

#include <cstdio>

#include "judge.h"
#include "manifests.h"
#include "stage.h"

namespace gpumuster::simulation {
namespace {

constexpr Duration kTroubledTime = 90s;

class World final : Stage {
 public:
  World(std::uint64_t seed, bool traces) : Stage(seed, traces) {
    store_.put(kindOf<RuleObject>(), ruleManifest());
    store_.put(kindOf<StorageClass>(), classManifest());
    store_.put(kindOf<FeatureGroup>(), groupManifest());
    for (const auto& [name, machine] : machines_) {
      store_.put(kindOf<Node>(), nodeManifest(name));
      store_.put(kindOf<NodeFeature>(), featureManifest(name));
    }
    judge_.noteTruth();
    store_.observer = [this](const Store::Change& change) { observe(change); };
  }

  Outcome run() && {
    try {
      startPrograms();
      // Some runs begin in trouble, and some from a cluster in order.
      scheduler_.runFor(dice_.percent(50) ? 3s : 1ms);
      makeTrouble();
      awaitHealing();
      if (!std::exchange(network_.refusals, {}).empty()) awaitHealing();
    } catch (const std::exception& failure) {
      fail(failure.what());
    }
    return std::move(outcome_);
  }

 private:
  using Trouble = void (World::*)();

  void observe(const Store::Change& change) {
    record(change);
    if (change.kind == kindOf<NodeFeature>()) judge_.noteTruth();
    if (change.kind != kindOf<Node>() || !server_.isAnswering) return;
    ++nodeWrites_;
    if (const auto verdict = judge_.checkWrite(change); !verdict) fail(verdict.error().message);
  }

  // As a kubelet does, for those that have crashed too.
  void startPrograms() {
    restart(controllers_[0], settings_, true);
    restart(controllers_[1], haveSameFlags_ ? settings_ : fewerFamilies_, haveSameFlags_);
    for (const auto& [name, machine] : machines_) restart(daemons_[name], name, machine);
  }

  // Each run has its own few kinds of trouble, since with all of them at once little else would happen.
  void makeTrouble() {
    chooseLinkFaults();
    std::vector<Trouble> troubles{&World::changePod, &World::editAsAnotherParty};
    for (const Trouble trouble : std::initializer_list<Trouble>{
             &World::crash, &World::partition, &World::freeze, &World::setClock, &World::flap, &World::replug,
             &World::recreateNode, &World::toggleInput, &World::vandalize, &World::restartServer, &World::restoreServer,
             &World::refuseWrites, &World::forgeHeartbeat}) {
      if (dice_.percent(40)) troubles.push_back(trouble);
    }
    for (const Duration end = scheduler_.elapsed() + kTroubledTime;
         scheduler_.elapsed() < end && outcome_.failure.empty();) {
      if (!server_.isDown) (this->*troubles[dice_.below(troubles.size())])();
      if (!backup_ && dice_.percent(20)) takeBackup();
      judge_.noteTruth();
      scheduler_.runFor(dice_.percent(40) ? dice_.between(1ms, 60ms) : dice_.between(1ms, 5s));
      if (dice_.percent(50)) startPrograms();
      if (std::ranges::all_of(controllers_, &Controller::isLeader)) note("two leaders at once");
    }
  }

  // Wrong clocks stay wrong, and refused Nodes stay refused.
  void calmDown() {
    scheduler_.runFor(lastingUntil_ - scheduler_.elapsed());
    trace("CALM");
    network_.faults = {};
    startPrograms();
    for (auto& [name, machine] : machines_) {
      machine.flaw = Flaw::None;
      if (!store_.get(kindOf<Node>(), name)) store_.put(kindOf<Node>(), nodeManifest(name));
    }
  }

  // It has healed once it is right, and then stays right without another write for longer than a watch lasts.
  void awaitHealing() {
    if (!outcome_.failure.empty()) return;
    calmDown();
    const Duration calmSince = scheduler_.elapsed();
    const auto check = [&] { return judge_.checkHealed({controllers_[0].get(), controllers_[1].get()}, network_); };
    for (Duration wait = 5s; outcome_.failure.empty();) {
      scheduler_.runFor(wait);
      outcome_.timeToHeal = std::max(outcome_.timeToHeal, scheduler_.elapsed() - calmSince);
      auto verdict = check();
      if (verdict) {
        const std::int64_t writes = nodeWrites_;
        scheduler_.runFor(25s);
        verdict = nodeWrites_ == writes ? check() : invalid("Nodes keep being written");
      }
      if (verdict) return;
      if (scheduler_.elapsed() + wait - calmSince > kHealingBound) fail("it does not heal: " + verdict.error().message);
    }
  }

  const std::string& anyNode() {
    return std::next(machines_.begin(), static_cast<int>(dice_.below(machines_.size())))->first;
  }

  Program& anyProgram() override {
    if (dice_.percent(40)) return *daemons_[anyNode()];
    return *controllers_.at(dice_.percent(70) == controllers_[0]->isLeader() ? 0 : 1);
  }

  void editNode(FunctionRef<void(Json&)> edit) {
    const auto stored = store_.get(kindOf<Node>(), anyNode());
    if (!stored) return;
    Json node = stored->object;
    edit(node);
    store_.put(kindOf<Node>(), std::move(node));
  }

  void changePod() {
    const std::string name = fmt::format("pod-{}", dice_.below(5));
    const std::string& node = anyNode();
    const char* phase = dice_.percent(20) ? "Succeeded" : "Running";
    if (dice_.percent(30)) return store_.erase(kindOf<Pod>(), "default/" + name);
    store_.put(kindOf<Pod>(), podManifest(name, node, phase, 1 + dice_.below(2)));
  }

  void editAsAnotherParty() {
    editNode([value = std::to_string(dice_.below(1000))](Json& node) {
      node["metadata"]["labels"]["example.com/foreign"] = node["metadata"]["annotations"]["example.com/foreign"] =
          value;
      node["spec"]["taints"][0]["value"] = node["status"]["conditions"][0]["message"] = value;
    });
  }

  void flap() {
    note("flapping sysfs or NVML");
    const std::string& node = anyNode();
    machines_[node].flaw = static_cast<Flaw>(dice_.below(kFlaws));
    daemons_[node]->noticeChange();
  }

  void replug() {
    note("a card removed or added");
    const std::string& node = anyNode();
    machines_[node].cards = dice_.below(kMostCards + 1);
    if (dice_.percent(50)) daemons_[node]->noticeChange();
  }

  void recreateNode() {
    note("a Node deleted and recreated");
    const std::string& node = anyNode();
    store_.erase(kindOf<Node>(), node);
    // The garbage collector takes its time.
    if (dice_.percent(50)) store_.erase(kindOf<StoredReport>(), node);
    scheduler_.after(lasting(0ms, dice_.percent(50) ? 0ms : 40s), [this, &node] {
      if (!server_.isDown && !store_.get(kindOf<Node>(), node)) store_.put(kindOf<Node>(), nodeManifest(node));
    });
  }

  void toggleInput() {
    note("a rule, class or NodeFeature deleted or made");
    const auto [kind, object] =
        std::array{std::pair{kindOf<RuleObject>(), ruleManifest()}, std::pair{kindOf<StorageClass>(), classManifest()},
                   std::pair{kindOf<NodeFeature>(), featureManifest(machines_.begin()->first)}}
            .at(dice_.below(3));
    store_.get(kind, keyOf(object)) ? store_.erase(kind, keyOf(object)) : void(store_.put(kind, object));
  }

  void vandalize() {
    note("a label or report deleted");
    if (dice_.percent(30)) return store_.erase(kindOf<StoredReport>(), anyNode());
    editNode([&](Json& node) {
      Json& labels = node["metadata"]["labels"];
      labels.erase(std::next(labels.begin(), static_cast<int>(dice_.below(labels.size()))));
      labels.emplace("example.com/foreign", "0");
    });
  }

  void refuseWrites() {
    const std::string& node = anyNode();
    if (network_.refusals.erase(node) > 0) return;
    const int code = std::array{400, 403, 404, 409, 422, 429, 500}.at(dice_.below(7));
    network_.refusals[node] = {code, dice_.percent(30) ? dice_.between(1s, 10s) : 0ms};
  }

  void forgeHeartbeat() {
    note("a tenant's heartbeat");
    const std::string& node = anyNode();
    store_.put(kindOf<Heartbeat>(), forgedHeartbeat(node, scheduler_.wallTime() + dice_.between(-2h, 2h)));
  }

  void takeBackup() {
    backup_ = store_.backup();
    // A real cluster's other resources can use far more versions before a restore than are used here.
    if (dice_.percent(30)) store_.skipVersions(100'000);
  }

  // When a client returns, the versions may be behind those that it has seen, or have just caught up.
  void restoreServer() {
    if (!backup_) return;
    const bool catchesUp = dice_.percent(60);
    note(catchesUp ? "a restore, with versions that catch up" : "a restore, with versions behind");
    const std::uint64_t lost = store_.version() - backup_->version;
    store_.restore(*std::exchange(backup_, std::nullopt));
    stopServerFor(lasting(100ms, dice_.percent(50) ? 5s : 60s));
    if (catchesUp) store_.skipVersions(lost + dice_.below(3));
  }

  std::int64_t nodeWrites_ = 0;

  const akash::LabelSettings settings_ =
      settingsFor({.akash = true, .nfd = dice_.percent(70), .gfd = dice_.percent(30)});
  const bool haveSameFlags_ = dice_.percent(70);
  const akash::LabelSettings fewerFamilies_ = settingsFor({.akash = true});

  std::optional<Store::Backup> backup_;

  Machines machines_{{"a", {}}, {"b", {}}, {"c", {}}};
  Judge judge_{store_, machines_, settings_};
  std::array<std::unique_ptr<Controller>, 2> controllers_;
  std::map<std::string, std::unique_ptr<Daemon>> daemons_;
};

}  // namespace

Outcome run(std::uint64_t seed, bool traces) { return World(seed, traces).run(); }

}  // namespace gpumuster::simulation
