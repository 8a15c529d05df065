#include "api/output/schema.h"

#include <fmt/format.h>

namespace gpumuster::api {
namespace {

Json referTo(std::string_view name, Json schema, Json& named) {
  if (name.empty()) return schema;
  named[name] = std::move(schema);
  return {{"$ref", fmt::format("#/components/schemas/{}", name)}};
}

Json schemaOfItem(const FieldType& type, Json& named) {
  if (type.object) return jsonSchemaOf(*type.object, named);
  Json schema = {{"type", type.type}};
  if (type.isTime) schema["format"] = "date-time";
  if (!type.choices.words.empty()) schema["enum"] = type.choices.words;
  if (!type.choices.description.empty()) schema["description"] = type.choices.description;
  return referTo(type.choices.name, std::move(schema), named);
}

Json schemaOfType(const FieldType& type, Json& named) {
  Json schema = schemaOfItem(type, named);
  if (type.isList) schema = {{"type", "array"}, {"items", std::move(schema)}};
  if (!type.isNullable) return schema;
  if (schema.contains("$ref")) return {{"oneOf", Json::array({schema, {{"type", "null"}}})}};
  schema["type"] = Json::array({schema["type"], "null"});
  if (schema.contains("enum")) schema["enum"].push_back(nullptr);
  return schema;
}

}  // namespace

Json jsonSchemaOf(const Schema& schema, Json& named) {
  Json object = {{"type", "object"}};
  if (!schema.description.empty()) object["description"] = schema.description;
  object["required"] = Json::array();
  for (const Field& field : schema.fields) {
    if (field.isAlwaysPresent) object["required"].push_back(field.name);
    Json property = schemaOfType(field.type, named);
    if (!field.description.empty()) property["description"] = field.description;
    object["properties"][field.name] = std::move(property);
  }
  return referTo(schema.name, std::move(object), named);
}

}  // namespace gpumuster::api
