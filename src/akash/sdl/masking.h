#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/yaml.h"

namespace gpumuster::sdl {

constexpr std::string_view kMask = "********";

/// Where the character of that number begins, counting from 0; the text's size if it has fewer.
std::size_t byteOffset(std::string_view text, std::size_t characters);

/// The lines of YAML, each cut off where a secret may begin. It goes by the look of the text, so it also works on
/// text that cannot be parsed. `secrets` are further places, known from parsing.
std::vector<std::string> maskedLines(std::string_view text, const std::vector<yaml::Position>& secrets);

/// Where the passwords in a document are written.
std::vector<yaml::Position> findSecrets(const yaml::Node& document);

}  // namespace gpumuster::sdl
