#include "model/features.h"

#include <algorithm>

#include "base/base64.h"
#include "base/gzip.h"
#include "base/text.h"

namespace gpumuster {
namespace {

// Smaller features stay readable in `kubectl get nodereport -o yaml`.
constexpr std::size_t kCompressAboveBytes = 2048;

// Appends `open`, each item after a comma, and `close`.
void appendAll(std::string& out, std::string_view open, const auto& items, char close, const auto& append) {
  if (out.ends_with(']') || out.ends_with('}')) out += ',';
  out += open;
  const std::size_t start = out.size();
  for (const auto& item : items) {
    if (out.size() > start && !out.ends_with('}')) out += ',';
    append(item);
  }
  out += close;
}

void appendMap(std::string& out, std::string_view open, const Labels& map) {
  appendAll(out, open, map, '}', [&](const auto& entry) {
    appendJsonString(entry.first, out);
    out += ':';
    appendJsonString(entry.second, out);
  });
}

Result<Feature> parseFeature(std::string_view text) {
  Feature feature;
  TRY(json::read(text, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) { readFeatureMember(key, value, feature); });
  }));
  return feature;
}

void readElements(std::string_view kind, json::Value holder, Feature& feature) {
  if (kind == "flags") {
    Names& flags = feature.flags.emplace();
    holder.field("elements", [&](json::Value elements) {
      elements.fields([&](std::string_view name, json::Value /*nothing*/) { flags.emplace(name); });
    });
  } else if (kind == "attributes") {
    feature.attributes.emplace();
    holder.field("elements", [&](json::Value elements) { feature.attributes = readLabels(elements); });
  } else {
    auto& instances = feature.instances.emplace();
    const auto readInstance = [&](json::Value instance) {
      Labels& attributes = instances.emplace_back();
      instance.field("attributes", [&](json::Value map) { attributes = readLabels(map); });
    };
    holder.field("elements", [&](json::Value elements) { elements.items(readInstance); });
  }
}

}  // namespace

void Feature::merge(Feature later) {
  if (later.flags) (flags ? *flags : flags.emplace()).merge(*later.flags);
  if (later.attributes) overlay(attributes ? *attributes : attributes.emplace(), std::move(*later.attributes));
  if (later.instances) {
    std::ranges::move(*later.instances, std::back_inserter(instances ? *instances : instances.emplace()));
  }
}

StoredFeature StoredFeature::of(std::string_view name, const Feature& feature) {
  return {name, intern(featureJson(feature)), nullptr};
}

StoredFeature StoredFeature::compact(std::string_view name, std::string_view json) {
  if (json.size() > kCompressAboveBytes) return {name, nullptr, compressText(json)};
  return of(name, parseFeature(json).value_or(Feature()));
}

Result<Feature> StoredFeature::unpack() const {
  if (json) return parseFeature(*json);
  const std::string text = TRY(expandText(*gzip));
  return parseFeature(text);
}

SharedText compressText(std::string_view text) { return intern(base64Encode(gzip(text))); }

Result<std::string> expandText(std::string_view compressed) {
  const auto bytes = base64Decode(compressed);
  if (!bytes) return invalid("it is not base64");
  return gunzip(*bytes, kMaxUnpackedBytes);
}

std::string featureJson(const Feature& feature) {
  std::string out = "{";
  if (feature.flags) {
    appendAll(out, R"("flags":[)", *feature.flags, ']', [&](const std::string& name) { appendJsonString(name, out); });
  }
  if (feature.attributes) appendMap(out, R"("attributes":{)", *feature.attributes);
  if (feature.instances) {
    appendAll(out, R"("instances":[)", *feature.instances, ']', [&](const Labels& one) { appendMap(out, "{", one); });
  }
  return out + '}';
}

void readFeatureMember(std::string_view key, json::Value value, Feature& feature) {
  if (key == "flags") {
    Names& flags = feature.flags.emplace();
    value.items([&](json::Value name) { flags.insert(name.text()); });
  } else if (key == "attributes") {
    feature.attributes = readLabels(value);
  } else if (key == "instances") {
    auto& instances = feature.instances.emplace();
    value.items([&](json::Value instance) { instances.push_back(readLabels(instance)); });
  }
}

Features readNodeFeatures(json::Value features) {
  Features all;
  features.fields([&](std::string_view kind, json::Value byName) {
    if (kind != "flags" && kind != "attributes" && kind != "instances") return;
    byName.fields(
        [&](std::string_view name, json::Value holder) { readElements(kind, holder, all[std::string(name)]); });
  });
  return all;
}

Labels readLabels(json::Value map) {
  Labels labels;
  // The API server sorts the keys.
  map.fields([&](std::string_view key, json::Value value) {
    labels.insert_or_assign(labels.end(), std::string(key), value.text());
  });
  return labels;
}

}  // namespace gpumuster
