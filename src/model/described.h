#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/json_reader.h"
#include "base/pooled.h"
#include "model/repair.h"
#include "model/report.h"

// The JSON of what gpumuster stores. A type lists its fields once, in `describe(T&, auto& field)`, which both
// directions walk. A type with a form of its own has `encodeWhole` or `decodeWhole` instead. All three are found by
// their arguments, so they must be in this namespace.
namespace gpumuster {

void describe(CardId& card, auto& field) {
  field("uuid", card.uuid);
  field("pciAddress", card.pciAddress);
}

void describe(CardIdentity& identity, auto& field) {
  field("serial", identity.serial);
  field("vbiosVersion", identity.vbiosVersion);
  field("partNumber", identity.partNumber);
  field("moduleId", identity.moduleId);
}

/// A value that encodes as null is left out.
struct Encoder {
  Json object = Json::object();

  void operator()(const char* name, auto& member) {
    if (Json value = encode(member); !value.is_null()) object[name] = std::move(value);
  }

  static Json encode(std::string& text) { return orNull(text); }
  static Json encode(Symbol& text) { return orNull(text); }
  static Json encode(std::int64_t& number) { return number; }
  static Json encode(bool& flag) { return flag ? Json(true) : Json(); }
  static Json encode(std::optional<bool>& flag) { return orNull(flag); }
  static Json encode(Severity& severity) { return severityName(severity); }
  static Json encode(Remedy& remedy) { return remedyName(remedy); }
  static Json encode(RepairLevel& level) { return nameOf(level); }
  static Json encode(WallTime& time) { return formatTimestamp(time); }
  static Json encode(std::chrono::seconds& length) { return length.count(); }
  static Json encode(SharedText& text) { return *text; }
  // Readers pass over null, so in a list an empty text is spelled out.
  static Json encode(std::vector<std::string>& texts) { return texts; }
  template <class T>
  static Json encode(std::optional<T>& value) {
    return value ? encode(*value) : Json();
  }
  template <class T>
  static Json encode(Pooled<T>& value) {
    return value ? encode(value.edit()) : Json();
  }
  template <class T>
  static Json encode(std::vector<T>& entries) {
    Json array = Json::array();
    for (auto& entry : entries) array.push_back(encode(entry));
    return array;
  }
  template <class T>
  static Json encode(T& record) {
    if constexpr (requires { encodeWhole(record); }) {
      return encodeWhole(record);
    } else {
      Encoder fields;
      describe(record, fields);
      return std::move(fields.object);
    }
  }
};

/// It holds text, numbers and lists to a report's limits, and passes over the fields that it does not know.
struct Decoder {
  std::string_view key;
  json::Value value;

  void operator()(const char* name, auto& member) const {
    if (key == name) decode(value, member);
  }

  static void decode(json::Value from, std::string& text) {
    text = from.text();
    if (text.size() > kMaxReportText) json::reject(fmt::format("longer than {} bytes", kMaxReportText));
  }
  static void decode(json::Value from, Symbol& symbol) {
    std::string text;
    decode(from, text);
    symbol = text;
  }
  static void decode(json::Value from, std::int64_t& number) {
    number = from.integer();
    if (number < 0 || number > kMaxReportNumber) json::reject("must be between 0 and 2^50");
  }
  static void decode(json::Value from, bool& flag) { flag = from.boolean(); }
  static void decode(json::Value from, std::optional<Remedy>& remedy) { remedy = parseRemedy(from.text()); }
  // One that a later version added allows nothing.
  static void decode(json::Value from, RepairLevel& level) {
    level = named<RepairLevel>(kRepairLevels, from.text()).value_or(RepairLevel::Off);
  }
  static void decode(json::Value from, WallTime& time) { time = from.timestamp(); }
  static void decode(json::Value from, std::chrono::seconds& length) {
    length = std::chrono::seconds(std::clamp<std::int64_t>(from.integer(), 0, INT32_MAX));
  }
  static void decode(json::Value from, SharedText& text) { text = intern(from.text()); }
  // One that a later version added fails no card.
  static void decode(json::Value from, Severity& severity) {
    const std::string name = from.text();
    severity = name == "failed" ? Severity::Failed : name == "info" ? Severity::Info : Severity::Warning;
  }
  template <class T>
  static void decode(json::Value from, std::optional<T>& present) {
    decode(from, present.emplace());
  }
  template <class T>
  static void decode(json::Value from, Pooled<T>& present) {
    decode(from, (present = T()).edit());
  }
  template <class T>
  static void decode(json::Value from, std::vector<T>& entries) {
    from.items([&](json::Value item) {
      if (entries.size() == kMaxReportEntries) json::reject(fmt::format("more than {} entries", kMaxReportEntries));
      decode(item, entries.emplace_back());
    });
    entries.shrink_to_fit();
  }
  template <class T>
  static void decode(json::Value from, T& record) {
    if constexpr (requires { decodeWhole(from, record); }) {
      decodeWhole(from, record);
    } else {
      from.fields([&](std::string_view name, json::Value member) {
        const Decoder field{name, member};
        describe(record, field);
      });
    }
  }
};

}  // namespace gpumuster
