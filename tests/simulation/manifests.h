#pragma once

#include "akash/labels.h"
#include "base/json.h"
#include "labels/settings.h"

// The objects of a simulated cluster. Whatever another party owns on a Node has kForeign in its key.
namespace gpumuster::simulation {

constexpr std::string_view kForeign = "foreign";
constexpr const char* kRuleName = "gpus";
constexpr const char* kRuleTaint = "example.com/has-gpu";
constexpr const char* kClassName = "beta3";
constexpr const char* kGroupKey = "default/gpus";

Json nodeManifest(const std::string& name);
Json podManifest(const std::string& name, const std::string& node, const char* phase, std::size_t cores);
/// It labels and taints the nodes with a card.
Json ruleManifest();
Json classManifest();
/// Of the nodes with a card.
Json groupManifest();
/// Another program's, with one label. Its key is "default/NODE".
Json featureManifest(const std::string& node);

/// A tenant's, which claims to be the node's heartbeat.
Json forgedHeartbeat(const std::string& node, WallTime renewed);

akash::LabelSettings settingsFor(labels::Families families);

}  // namespace gpumuster::simulation
