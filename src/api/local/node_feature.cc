#include "api/local/node_feature.h"

#include <nlohmann/json.hpp>

namespace gpumuster::api {

// Plain JSON sorts its keys, and takes thousands of kernel options faster than the ordered kind.
std::string renderNodeFeature(const std::string& node, const labels::WorkerOutput& output) {
  using nlohmann::json;
  json features = {{"flags", json::object()}, {"attributes", json::object()}, {"instances", json::object()}};
  for (const auto& [name, feature] : output.features) {
    if (feature.flags) {
      json& elements = features["flags"][name]["elements"] = json::object();
      for (const auto& flag : *feature.flags) elements[flag] = json::object();
    }
    if (feature.attributes) features["attributes"][name]["elements"] = *feature.attributes;
    if (feature.instances) {
      json& elements = features["instances"][name]["elements"] = json::array();
      for (const Labels& instance : *feature.instances) elements.push_back({{"attributes", instance}});
    }
  }
  const json object = {{"apiVersion", kNfdApiVersion},
                       {"kind", "NodeFeature"},
                       {"metadata", {{"name", node}, {"labels", {{std::string(kNodeNameLabel), node}}}}},
                       {"spec", {{"features", features}, {"labels", output.labels}}}};
  return object.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace gpumuster::api
