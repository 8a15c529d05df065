#pragma once

#include <string>
#include <string_view>

// An Arm kernel gives numbers where x86 gives names. Both take them as /proc/cpuinfo writes them: "0x41", "0xd0c".
namespace gpumuster::node {

std::string armVendor(std::string_view implementer);
std::string armModel(std::string_view implementer, std::string_view part);

}  // namespace gpumuster::node
