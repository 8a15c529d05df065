#include "base/files.h"
#include "base/json.h"
#include "kube/decode.h"
#include "model/repair_json.h"
#include "support.h"

namespace gpumuster {
namespace {

template <class T>
T decoded(const Json& object) {
  return kube::decodeObject(kindOf<T>(), toJsonText(object)).value().template get<T>();
}

// The file has what earlier releases have stored. Add to it, and change nothing in it.
TEST(RepairFormats, OpenWhole) {
  const Json items = Json::parse(readFile(FUZZ_SEEDS_DIR "/objects/repairs.json").value())["items"];
  EXPECT_EQ(specOf(decoded<CardHistory>(items[0])), items[0]["spec"]);
  EXPECT_EQ(specOf(decoded<RepairBudget>(items[1])), items[1]["spec"]);
  EXPECT_EQ(encodeRepair(repairOf(decoded<Node>(items[2])).value_or(NodeRepair())),
            items[2]["metadata"]["annotations"]["gpumuster.dev/repair"].get<std::string>());
}

}  // namespace
}  // namespace gpumuster
