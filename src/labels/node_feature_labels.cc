#include "labels/node_feature_labels.h"

#include <algorithm>

#include "base/text.h"
#include "labels/hardware_facts.h"
#include "labels/nfd_output.h"
#include "model/akash_labels.h"

namespace gpumuster::labels {
namespace {

constexpr std::string_view kObjectOrigin = "nfd/object/";
// Of keys and values on one node. NFD's worker and GFD need a third of it, and it leaves room for other namespaces.
constexpr std::size_t kMaxBytesOfNamespace = 16 << 10;

struct Candidate {
  Offer offer;
  const NodeFeature* object;
  /// The report can neither confirm nor refute what it says of the hardware.
  bool isUnproven = false;
};

class ObjectLabeller {
 public:
  ObjectLabeller(const Node& node, const Settings& settings, NodeFeatures& features, nfd::Engine& engine, Plan& plan)
      : node_(node), settings_(settings), features_(features), engine_(engine), plan_(plan) {}

  void run() {
    for (const auto& object : features_.objects) {
      const bool isNodesOwn = object->namespaceName == settings_.homeNamespace && object->name == object->nodeName;
      if (!settings_.nfd->master.denyNodeFeatureLabels || isNodesOwn) {
        gather(*object);
      } else {
        for (const auto& [key, value] : object->labels) plan_.wanted.filteredOut.insert(withFeaturePrefix(key));
      }
    }
    for (const auto& object : features_.unselected) {
      for (const auto& [key, value] : object->labels) plan_.wanted.filteredOut.insert(withFeaturePrefix(key));
    }
    if (candidates_.empty()) return;
    const auto listed = readNfdList(node_, Field::Label, settings_.nfdInstance);
    listed_ = {listed.begin(), listed.end()};
    for (auto& [key, candidates] : candidates_) choose(key, candidates);
    acceptOffers(accepted_, engine_, node_, settings_, plan_);
  }

 private:
  void refuse(const Offer& offer, std::string_view reason) {
    const std::string message =
        fmt::format("{}: the label {} is left out: {}", offer.author.title, printable(offer.key, 320), reason);
    plan_.wanted.misses.push_back({offer.key, false, message});
    plan_.wanted.problems.push_back({Problem::Kind::OutputRefused, message, offer.author.object});
  }

  // True for a label that says nothing of the hardware.
  Truth truthOf(const std::string& key, const std::string& value) {
    if (const auto fact = builtInFact(key, features_))
      return fact->truth == Truth::True && fact->value != value ? Truth::False : fact->truth;
    return isGfdKey(key) ? couldGfdGive(key, value, plan_.report) : Truth::True;
  }

  void consider(Offer offer, const NodeFeature& object) {
    const std::string& key = offer.key = withFeaturePrefix(offer.key);
    if (offer.value.starts_with('@')) {
      const auto value = engine_.resolve(offer.value);
      // Its failure is reported with all the others.
      if (!value) return accepted_.push_back(std::move(offer));
      offer.value = *value;
    }
    if (const Item* given = plan_.wanted.find(Field::Label, key)) {
      const bool isOverridden = given->origin.starts_with("nfd/rule/") || given->claim == Ownership::Provisional;
      if (given->value != offer.value && !isOverridden && key != "nvidia.com/gfd.timestamp")
        refuse(offer, "the node's own report gives it another value");
      return;
    }
    const auto domain = cut(key, "/").first;
    if ((domain == "nvidia.com" && !isGfdKey(key)) || domain == "amd.com" || domain == "beta.amd.com" ||
        isAkashLabel(key))
      return refuse(offer, "it describes the GPUs or steers their operator; give it with a NodeFeatureRule");
    if (isGfdKey(key) && settings_.families.gfd && plan_.report != nullptr)
      return refuse(offer, "the gfd family decides it");
    const Truth truth = truthOf(key, offer.value);
    if (truth == Truth::False) {
      refuse(offer, "it contradicts the node's hardware");
      // The two may only be out of step, as during a driver's upgrade. What it gave before stays while that holds.
      const auto current = valueOn(node_, Field::Label, key);
      if (!current || truthOf(key, *current) == Truth::False) return;
      offer.value = *current;
    }
    auto& candidates = candidates_[key];
    candidates.push_back({std::move(offer), &object, truth == Truth::Unknown});
  }

  void gather(const NodeFeature& object) {
    const std::string name = objectKey(object.namespaceName, object.name);
    const Author author{std::string(kObjectOrigin) + name,
                        "NodeFeature " + name,
                        {{kindOf<NodeFeature>(), object.namespaceName, object.name, object.uid}}};
    std::size_t& bytes = bytesByNamespace_[object.namespaceName];
    Labels labels;
    for (const auto& [key, value] : object.labels) {
      bytes += withFeaturePrefix(key).size() + value.size() + (labels.empty() ? name.size() : 0);
      if (bytes > kMaxBytesOfNamespace) break;
      labels.emplace(key, value);
    }
    if (labels.size() < object.labels.size()) {
      plan_.wanted.problems.push_back(
          {Problem::Kind::OutputRefused,
           fmt::format("the NodeFeatures of the namespace {} give a node over 16 KiB of labels; the rest is left out",
                       object.namespaceName)});
    }
    std::vector<Offer> offers;
    offerAll(Field::Label, labels, author, author.title + " has it", offers);
    for (Offer& offer : offers) consider(std::move(offer), object);
  }

  // A trusted namespace comes before the one that created the label. Among equals the last wins, as in NFD.
  void choose(const std::string& key, std::vector<Candidate>& candidates) {
    const auto current = valueOn(node_, Field::Label, key);
    const std::string_view owner = labelValue(plan_.owned[Field::Label], key);
    const bool isOfObject = owner.starts_with(kObjectOrigin) || owner.starts_with("nfd/kept/object/");
    const auto creator = cut(cut(owner, "/object/").second, "/").first;
    const auto isCreators = [&](const Candidate& one) { return isOfObject && one.object->namespaceName == creator; };
    const auto agrees = [&](const Candidate& one) { return one.offer.value == current; };
    // nfd-master let any NodeFeature set what it lists, and nothing tells which one did.
    const bool isInherited = owner.empty() && listed_.contains(key);

    const auto pick = [&](const auto& isFit) {
      const auto found = std::find_if(candidates.rbegin(), candidates.rend(), isFit);
      return found == candidates.rend() ? nullptr : &*found;
    };
    const auto isTrusted = [&](const Candidate& one) { return features_.trusted.contains(one.object->namespaceName); };
    Candidate* winner = pick([&](const Candidate& one) { return isCreators(one) && isTrusted(one); });
    if (winner == nullptr && (!current || isOfObject)) winner = pick(isTrusted);
    if (winner == nullptr) winner = pick(isCreators);
    if (winner == nullptr && (!current || isOfObject)) winner = &candidates.back();
    if (winner == nullptr && isInherited)
      winner = pick([&](const Candidate& one) { return isTrusted(one) && (agrees(one) || !one.isUnproven); });
    if (winner == nullptr && isInherited) winner = pick(agrees);
    if (winner == nullptr && isInherited) winner = pick([](const Candidate& one) { return !one.isUnproven; });
    for (const Candidate& one : candidates) {
      const bool isHeard = winner != nullptr ? one.offer.value == winner->offer.value ||
                                                   one.object->namespaceName == winner->object->namespaceName
                                             : agrees(one);
      if (!isHeard) refuse(one.offer, "another writer has given it another value");
    }
    if (winner == nullptr) return;
    // When a worker goes, its labels must stay, though the report may not give them.
    const bool isBorrowed = winner->object->fromWorker || (current && isInherited);
    // Nothing takes those back, so there is a limit to how many a node can be given.
    if (isBorrowed && !current && node_.labels.size() >= kMaxLabelsWithBorrowed)
      return refuse(winner->offer, "the node has too many labels");
    winner->offer.claim = isBorrowed ? Ownership::Borrow : Ownership::Own;
    accepted_.push_back(winner->offer);
  }

  static constexpr std::size_t kMaxLabelsWithBorrowed = 1000;

  const Node& node_;
  const Settings& settings_;
  NodeFeatures& features_;
  nfd::Engine& engine_;
  Plan& plan_;
  Names listed_;
  std::map<std::string, std::size_t> bytesByNamespace_;
  std::map<std::string, std::vector<Candidate>> candidates_;
  std::vector<Offer> accepted_;
};

}  // namespace

void wantNodeFeatureLabels(const Node& node, const Settings& settings, NodeFeatures& features, nfd::Engine& engine,
                           Plan& plan) {
  ObjectLabeller(node, settings, features, engine, plan).run();
}

}  // namespace gpumuster::labels
