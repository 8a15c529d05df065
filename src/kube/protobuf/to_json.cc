#include "kube/protobuf/to_json.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <vector>

#include "base/json.h"
#include "base/time.h"

namespace gpumuster::kube::protobuf {
namespace {

using protozero::pbf_wire_type;
using Type = Field::Type;

struct Entry {
  std::uint32_t number = 0;
  std::string_view bytes;
  std::int64_t integer = 0;
};

// Null at the end. A field of an unexpected wire type then reads as empty or as zero.
std::optional<Entry> nextIn(protozero::pbf_reader& reader) {
  while (reader.next()) {
    const std::uint32_t number = reader.tag();
    if (reader.wire_type() == pbf_wire_type::varint) return Entry{number, {}, reader.get_int64()};
    if (reader.wire_type() == pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      return Entry{number, {view.data(), view.size()}};
    }
    reader.skip();
  }
  return std::nullopt;
}

Entry fieldOf(std::string_view message, std::uint32_t number) {
  protozero::pbf_reader reader(message.data(), message.size());
  Entry found;
  while (const auto entry = nextIn(reader)) {
    if (entry->number == number) found = *entry;
  }
  return found;
}

// Only the schema nests, so no input deepens the recursion.
class Writer {
 public:
  std::string write(std::string_view message, Schema schema) && {
    out_.reserve(2048);
    entries_.reserve(64);
    writeObject(message, schema);
    return std::move(out_);
  }

 private:
  void separate() {
    if (out_.back() != '{' && out_.back() != '[') out_ += ',';
  }

  // Protobuf's texts need not be UTF-8, and JSON's must.
  void writeText(std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
      ((out_ += '"') += text) += '"';
    } else {
      out_ += toJsonText(Json(text));
    }
  }

  void writeObject(std::string_view message, Schema schema) {
    out_ += '{';
    writeMembers(message, schema);
    out_ += '}';
  }

  void writeValue(const Field& field, const Entry& entry) {
    constexpr std::int64_t kMostSeconds = 1LL << 40;
    switch (field.type) {
      case Type::Text:
        return writeText(entry.bytes);
      case Type::Integer:
        out_ += std::to_string(entry.integer);
        return;
      case Type::Flag:
        out_ += "true";
        return;
      case Type::Time:
        return writeText(
            secondText(WallTime(std::clamp(fieldOf(entry.bytes, 1).integer, -kMostSeconds, kMostSeconds) * 1s)));
      case Type::Quantity:
        return writeText(fieldOf(entry.bytes, 1).bytes);
      case Type::TextMap:
      case Type::QuantityMap: {
        const std::string_view value = fieldOf(entry.bytes, 2).bytes;
        writeText(fieldOf(entry.bytes, 1).bytes);
        out_ += ':';
        return writeText(field.type == Type::TextMap ? value : fieldOf(value, 1).bytes);
      }
      case Type::Message:
        return writeObject(entry.bytes, {field.members, field.memberCount});
      case Type::Inline:
        return writeMembers(entry.bytes, {field.members, field.memberCount});
      case Type::Json:
        out_ += fieldOf(entry.bytes, 1).bytes;
        return;
    }
  }

  static bool isLeftOut(const Field& field, const Entry& entry) {
    if (field.type == Type::Flag) return entry.integer == 0;
    if (field.type == Type::Json) return fieldOf(entry.bytes, 1).bytes.empty();
    return (field.type == Type::Text || field.type == Type::Time) && entry.bytes.empty();
  }

  void writeName(const Field& field) {
    if (field.type == Type::Inline) return;
    separate();
    ((out_ += '"') += field.name) += "\":";
  }

  // The entries are those of one message. Nested ones are put behind them, so each is copied before it is written.
  void writeField(const Field& field, std::size_t begin, std::size_t end) {
    const bool isMap = field.type == Type::TextMap || field.type == Type::QuantityMap;
    std::optional<Entry> last;
    for (std::size_t at = begin; at < end; ++at) {
      if (entries_[at].number != field.number) continue;
      const bool isFirst = !std::exchange(last, entries_[at]);
      if (!isMap && !field.isRepeated) continue;
      if (isFirst) writeName(field);
      out_ += !isFirst ? ',' : isMap ? '{' : '[';
      writeValue(field, *last);
    }
    if (!last) return;
    if (isMap || field.isRepeated) {
      out_ += isMap ? '}' : ']';
    } else if (!isLeftOut(field, *last)) {
      writeName(field);
      writeValue(field, *last);
    }
  }

  void writeMembers(std::string_view message, Schema schema) {
    const std::size_t begin = entries_.size();
    protozero::pbf_reader reader(message.data(), message.size());
    while (const auto entry = nextIn(reader)) entries_.push_back(*entry);
    const std::size_t end = entries_.size();
    for (const Field& field : schema) writeField(field, begin, end);
    entries_.resize(begin);
  }

  std::string out_;
  std::vector<Entry> entries_;
};

template <class Read>
auto guarded(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const protozero::exception& error) {
    return invalid("malformed protobuf: {}", error.what());
  }
}

}  // namespace

Result<std::string> toJson(std::string_view message, Schema schema) {
  return guarded([&]() -> Result<std::string> { return Writer().write(message, schema); });
}

Result<std::string> unwrapToJson(std::string_view envelope, Schema schema) {
  if (!envelope.starts_with(kMagic)) return invalid("it is not the API server's protobuf");
  return guarded([&] { return toJson(fieldOf(envelope.substr(kMagic.size()), 2).bytes, schema); });
}

Result<Event> readEvent(std::string_view frame, Schema schema) {
  return guarded([&]() -> Result<Event> {
    const std::string_view type = fieldOf(frame, 1).bytes;
    const std::string_view envelope = fieldOf(fieldOf(frame, 2).bytes, 1).bytes;
    std::string object = TRY(unwrapToJson(envelope, type == "ERROR" ? statusSchema() : schema));
    return Event{std::string(type), std::move(object)};
  });
}

}  // namespace gpumuster::kube::protobuf
