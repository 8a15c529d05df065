#pragma once

#include <cstdint>

namespace gpumuster::api {

enum class Format : std::uint8_t { Table, Json, Yaml, Csv, Markdown };

/// Whether it is for programs, and so holds every field.
constexpr bool isDocument(Format format) { return format == Format::Json || format == Format::Yaml; }

}  // namespace gpumuster::api
