#include "api/output/record.h"

namespace gpumuster::api::detail {

void RecordParts::add(Field field, Write writeValue) {
  members.emplace_back([name = field.name, write = std::move(writeValue)](const void* value, Sink& sink) {
    sink.key(name);
    write(value, sink);
  });
  schema.fields.push_back(std::move(field));
}

void RecordParts::writeMembers(const void* value, Sink& sink) const {
  for (const Write& member : members) member(value, sink);
}

void RecordParts::write(const void* value, Sink& sink) const {
  sink.open('{');
  writeMembers(value, sink);
  sink.close('}');
}

}  // namespace gpumuster::api::detail
