#pragma once

#include <string>
#include <string_view>

#include "model/objects.h"

// What a Node's own resources and labels say that it offers.
namespace gpumuster::audit {

bool isVendorsResource(std::string_view resource, std::string_view vendor);
/// Of a scheme that gpumuster does not know, such as aliyun.com/gpu-mem.
bool isOfOtherScheme(std::string_view resource);
/// "key=value" by which a labeller says that there are such cards; empty if none does.
std::string presenceLabel(const Node& node, std::string_view vendor);

}  // namespace gpumuster::audit
