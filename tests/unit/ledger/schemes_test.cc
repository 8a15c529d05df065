#include "ledger/schemes/definition.h"
#include "sharing.h"

namespace gpumuster::ledger {
namespace {

TEST(Schemes, AHamiCardServesRequestsForItsOwnVendorsResourceOnly) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 10", "hami.io/node-nvidia-register: 'GPU-0,10,16384,100,NVIDIA-Tesla T4,0,true:'");
  const Ledger ledger = cluster.ledger();
  const FreeCapacity& free = ledger.nodes.front()->free.at(0);
  for (const Scheme scheme : {Scheme::Whole, Scheme::Hami}) {
    EXPECT_TRUE(serves(free.scheme, free.countResource, {.scheme = scheme, .resource = "nvidia.com/gpu"}));
    EXPECT_FALSE(serves(free.scheme, free.countResource, {.scheme = scheme, .resource = "hygon.com/dcunum"}));
  }
}

}  // namespace
}  // namespace gpumuster::ledger
