#pragma once

#include <string>
#include <string_view>

#include "audit/checks.h"

// What a Node's own resources and labels say that it offers.
namespace gpumuster::audit {

bool isVendorsResource(std::string_view resource, std::string_view vendor);
/// Of a scheme that gpumuster does not know, such as aliyun.com/gpu-mem.
bool isOfOtherScheme(std::string_view resource);
/// The kubelet keeps a resource for some minutes after its plugin has renamed it.
bool isLeftOver(const Node& node, const std::string& resource);
/// "key=value" by which a labeller says that there are such cards; empty if none does.
std::string presenceLabel(const Node& node, std::string_view vendor);
/// GFD's labels and the capacity both count MIG instances, so they compare without knowing the cards.
void compareInstances(const Node& node, Report& report);

}  // namespace gpumuster::audit
