#include "gpus/catalog.h"

#include "base/json_reader.h"
#include "base/json_splitter.h"
#include "base/text.h"
#include "model/labels.h"
#include "model/report.h"

namespace gpumuster {
namespace {

std::string normalizedId(std::string_view id) {
  const std::string lower = lowerCase(trim(id));
  return lower.starts_with("0x") ? lower.substr(2) : lower;
}

// Every part ends up inside a label's key.
Result<> validate(const CatalogEntry& entry) {
  if (!isPciId(entry.vendorId) || !isPciId(entry.deviceId)) return invalid("ids must be four hex digits");
  for (const auto& [field, value] :
       {std::pair{"the vendor's 'name'", &entry.vendor}, {"'name'", &entry.name}, {"'interface'", &entry.interface}}) {
    if (value->empty()) return invalid("{} is missing", field);
    if (const auto problem = labelSyntaxError("key", *value))
      return invalid("{} cannot be part of a label: {}", field, *problem);
  }
  if (!Quantity::parse(entry.memorySize) || !isDigit(entry.memorySize.str().front()) ||
      labelSyntaxError("key", entry.memorySize)) {
    return invalid("'memory_size' must be a size such as 80Gi");
  }
  return {};
}

void readVendor(std::string_view vendorId, json::Value vendor, std::vector<CatalogEntry>& entries) {
  const std::size_t first = entries.size();
  std::string name = vendorName(normalizedId(vendorId));
  const auto readDevice = [&](std::string_view deviceId, json::Value device) {
    CatalogEntry& entry = entries.emplace_back(CatalogEntry{normalizedId(vendorId), normalizedId(deviceId)});
    device.fields([&](std::string_view key, json::Value value) {
      if (key == "name") entry.name = trim(value.text());
      if (key == "interface") entry.interface = trim(value.text());
      if (key == "memory_size") entry.memorySize = trim(value.text());
    });
  };
  bool hasDevices = false;
  vendor.fields([&](std::string_view key, json::Value value) {
    if (key == "name") name = trim(value.text());
    if (key == "devices") value.fields(readDevice);
    hasDevices = hasDevices || key == "devices";
  });
  if (!hasDevices) json::reject("'devices' is missing");
  for (std::size_t i = first; i < entries.size(); ++i) entries[i].vendor = name;
}

}  // namespace

void Catalog::add(CatalogEntry entry) {
  auto key = std::pair(entry.vendorId, entry.deviceId);
  if (const auto earlier = entries_.find(key); earlier != entries_.end()) idsByName_[earlier->second.name].erase(key);
  idsByName_[entry.name].insert(key);
  entries_.insert_or_assign(std::move(key), std::move(entry));
}

Result<std::vector<std::string>> Catalog::addAkashJson(std::string_view text, const Catalog* earlier) {
  constexpr const char* kShape = R"(a catalog is JSON of the form {"10de": {"name": "nvidia", "devices": {...}}})";
  if (!trim(text).starts_with('{'))
    return invalid("{}; {}", trim(text).empty() ? "it is empty" : "it is not a JSON object", kShape);

  // Reading several documents lets the lines that `scan` prints be appended to one file.
  std::vector<CatalogEntry> entries;
  json::Splitter splitter(
      [](std::string_view) -> Result<> { return invalid("unexpected list"); },
      [&](std::string_view document) {
        return json::read(document, [&](json::Value root) {
          root.fields([&](std::string_view id, json::Value vendor) { readVendor(id, vendor, entries); });
        });
      });
  if (const auto fed = splitter.feed(text); !fed) return fed.error().withAdvice(kShape);
  TRY(splitter.finish());

  std::vector<std::string> skipped;
  for (auto& entry : entries) {
    if (const auto valid = validate(entry)) {
      add(std::move(entry));
    } else {
      skipped.push_back(fmt::format("{}:{}: {}", entry.vendorId, entry.deviceId, valid.error().message));
      if (const auto* known = earlier != nullptr ? earlier->find(entry.vendorId, entry.deviceId) : nullptr) add(*known);
    }
  }
  return skipped;
}

const CatalogEntry* Catalog::find(const std::string& vendorId, const std::string& deviceId) const {
  const auto found = entries_.find({vendorId, deviceId});
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<const CatalogEntry*> Catalog::named(std::string_view vendor, std::string_view name) const {
  std::vector<const CatalogEntry*> matches;
  const auto alike = idsByName_.find(name);
  if (alike == idsByName_.end()) return matches;
  for (const Ids& ids : alike->second) {
    if (const CatalogEntry& entry = entries_.at(ids); entry.vendor == vendor) matches.push_back(&entry);
  }
  return matches;
}

std::string catalogLine(const CatalogEntry& entry) {
  return fmt::format(
      R"({{"{}": {{"name": "{}", "devices": {{"{}": {{"name": "{}", "interface": "{}", "memory_size": "{}"}}}}}}}})",
      entry.vendorId, entry.vendor, entry.deviceId, entry.name, entry.interface, entry.memorySize);
}

std::string vendorName(const std::string& vendorId) {
  if (vendorId == kNvidiaVendorId) return "nvidia";
  if (vendorId == kAmdVendorId) return "amd";
  return vendorId == kIntelVendorId ? "intel" : vendorId;
}

}  // namespace gpumuster
