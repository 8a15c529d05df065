#include "cluster/fleet_store.h"

#include "cluster.h"

namespace gpumuster {
namespace {

using Existing = std::map<std::pair<ObjectKind, std::string>, Object>;

template <class T>
std::vector<Shared<T>> allOf(const Existing& existing, const auto& isWanted) {
  std::vector<Shared<T>> found;
  for (const auto& entry : existing) {
    if (const auto one = entry.second.as<T>(); one && isWanted(*one)) found.push_back(one);
  }
  return found;
}

// It works the lists out with no store.
void assertShows(const Fleet& fleet, const Existing& existing) {
  const auto any = [](const auto&) { return true; };
  std::vector<Shared<Node>> nodes;
  for (const auto& state : fleet.nodes) {
    const std::string& name = state->node->name;
    nodes.push_back(state->node);
    const auto runsHere = [&](const Pod& pod) { return pod.holdsResources() && pod.nodeName == name; };
    RC_ASSERT(state->pods == allOf<Pod>(existing, runsHere));
    RC_ASSERT((state->stored != nullptr) == existing.contains({kindOf<StoredReport>(), name}));
  }
  RC_ASSERT(nodes == allOf<Node>(existing, any));
  RC_ASSERT(fleet.volumes == allOf<PersistentVolume>(existing, any));
  RC_ASSERT(fleet.claims == allOf<ResourceClaim>(existing, any));
  RC_ASSERT(fleet.waiting == allOf<Pod>(existing, std::mem_fn(&Pod::awaitsDevices)));
  RC_ASSERT(fleet.failed == allOf<Pod>(existing, std::mem_fn(&Pod::failedWithDevices)));
}

Object objectOf(unsigned kind, const std::string& name, unsigned detail) {
  Pod pod{"ns", name, detail % 4 == 3 ? "" : std::to_string(detail % 4), detail % 5 == 0};
  pod.devices = share(PodDevices());
  const std::array<Object, 5> candidates{share(Node{.name = name, .resourceVersion = std::to_string(detail)}),
                                         share(pod), share(StoredReport{.name = name, .report = share(NodeReport())}),
                                         share(PersistentVolume{name, std::to_string(detail)}),
                                         share(ResourceClaim{.namespaceName = "ns", .name = name})};
  return candidates.at(kind % candidates.size());
}

TEST(FleetStore, ShowsWhatExistsAfterAnyHistoryHoweverSeldomItIsAsked) {
  forAll([](const std::vector<std::array<std::uint8_t, 5>>& events) {
    FleetStore store;
    Existing existing;
    for (const auto& [kind, name, detail, action, asking] : events) {
      const Object object = objectOf(kind, std::to_string(name % 3), detail);
      if (action % 3 == 0) {
        store.erase(object.kind(), object.key());
        existing.erase({object.kind(), object.key()});
      } else if (store.put(object)) {
        existing[{object.kind(), object.key()}] = object;
      }
      if (asking % 4 == 0) assertShows(*store.fleet(), existing);
    }
    assertShows(*store.fleet(), existing);
  });
}

TEST(FleetStore, SuccessiveFleetsShareUnchangedNodes) {
  FleetStore store;
  store.replace(kindOf<Node>(), {share(Node{.name = "a"}), share(Node{.name = "b"})});
  const auto before = store.fleet();
  store.put(share(Pod{"ns", "p", "b"}));
  EXPECT_EQ(store.fleet()->nodes[0], before->nodes[0]);
  EXPECT_EQ(store.fleet()->nodes[1]->pods.size(), 1U);
  EXPECT_THAT(before->nodes[1]->pods, IsEmpty());
}

TEST(FleetStore, WhatChangesWhileAFleetIsPutTogetherIsInTheNext) {
  FleetStore store;
  store.replace(kindOf<Node>(), {share(Node{.name = "a"}), share(Node{.name = "b"})});
  const auto first = store.fleet([&] {
    store.erase(kindOf<Node>(), "a");
    store.put(share(Pod{"ns", "p", "b"}));
  });
  ASSERT_EQ(first->nodes.size(), 2U);
  EXPECT_THAT(first->nodes[1]->pods, IsEmpty());

  const auto second = store.fleet();
  ASSERT_EQ(second->nodes.size(), 1U);
  EXPECT_EQ(second->nodes[0]->pods.size(), 1U);
  EXPECT_EQ(store.fleet(), second);
}

}  // namespace
}  // namespace gpumuster
