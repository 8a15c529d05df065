#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace gpumuster::api {

struct Schema;

/// The words that a text may be. With a name, the set is described once and referred to.
struct Choices {
  std::string_view name;
  std::vector<std::string_view> words;
  std::string_view description;
};

struct FieldType {
  /// As JSON Schema calls it. For a list, that of its items.
  std::string_view type;
  bool isList = false;
  bool isNullable = false;
  bool isTime = false;
  std::shared_ptr<const Schema> object;
  Choices choices;
};

struct Field {
  std::string_view name;
  std::string_view description;
  FieldType type;
  bool isAlwaysPresent = true;
};

/// The form of a JSON object. With a name, it is described once and referred to.
struct Schema {
  std::string_view name;
  std::string_view description;
  std::vector<Field> fields;
};

/// As JSON Schema. Whatever has a name is added to `named`, and is referred to as one of OpenAPI's components.
Json jsonSchemaOf(const Schema& schema, Json& named);

}  // namespace gpumuster::api
