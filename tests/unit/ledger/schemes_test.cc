#include "ledger/schemes/definition.h"
#include "sharing.h"

namespace gpumuster::ledger {
namespace {

TEST(Schemes, StrandingAndFitAgreeOnWhichRequestsACardServes) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 10", "hami.io/node-nvidia-register: 'GPU-0,10,16384,100,NVIDIA-Tesla T4,0,true:'");
  const PodText otherVendors{{"hygon.com/dcunum: 1"}};
  cluster.pod("p", "", otherVendors);
  const Ledger ledger = cluster.ledger();
  ASSERT_EQ(ledger.pending.size(), 1U);
  EXPECT_EQ(cluster
                .fit("apiVersion: v1\nkind: Pod\nmetadata: {name: q}\nspec: {containers: [{name: a, resources: "
                     "{limits: {hygon.com/dcunum: 1}}}]}")
                .fits,
            false);
  const FreeCapacity& free = ledger.nodes.front()->free.at(0);
  EXPECT_FALSE(serves(free.scheme, free.countResource, ledger.pending.front().requests.front()));
  EXPECT_TRUE(serves(free.scheme, free.countResource, {.resource = "nvidia.com/gpu"}));
}

}  // namespace
}  // namespace gpumuster::ledger
