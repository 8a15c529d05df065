#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/kinds/dra.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

constexpr std::array kIdentifyingAttributes{"type",       "uuid",          "parentUUID",   "productName",
                                            "model",      "profile",       "pciBusID",     "pciAddr",
                                            "pciAddress", "parentPciAddr", "driverVersion"};

// Each amount is an object with a "value".
Resources readAmounts(Value map) {
  std::vector<Resources::Entry> amounts;
  map.fields([&](std::string_view name, Value entry) {
    entry.field("value", [&](Value value) {
      amounts.emplace_back(withoutDomain(name), std::max(value.quantity(), Quantity()));
    });
  });
  return Resources::of(std::move(amounts));
}

void readCounterSets(Value list, Counters& sets) {
  list.items([&](Value set) {
    std::string name;
    Resources amounts;
    set.fields([&](std::string_view key, Value value) {
      if (key == "name" || key == "counterSet") name = value.text();
      if (key == "counters") amounts = readAmounts(value);
    });
    sets[name] = std::move(amounts);
  });
}

void readAttributes(Value map, Labels& attributes) {
  map.fields([&](std::string_view name, Value typed) {
    if (!isAmong(kIdentifyingAttributes, withoutDomain(name))) return;
    typed.fields([&](std::string_view type, Value value) {
      if (type == "string" || type == "version") attributes.emplace(withoutDomain(name), value.text());
    });
  });
}

SliceDevice readSliceDevice(Value object) {
  SliceDevice device;
  const auto readEffect = [&](Value effect) {
    if (isAmong(std::array{"NoSchedule", "NoExecute"}, effect.text())) device.tainted = true;
  };
  const auto readField = [&](std::string_view key, Value value) {
    if (key == "name") device.name = value.text();
    if (key == "attributes") readAttributes(value, device.attributes);
    if (key == "capacity") device.capacity = readAmounts(value);
    if (key == "consumesCounters") readCounterSets(value, device.consumes);
    if (key == "allowMultipleAllocations") device.divisible = value.boolean();
    if (key == "taints") value.items([&](Value taint) { taint.field("effect", readEffect); });
  };
  // v1beta1 has the fields one level down.
  object.fields(
      [&](std::string_view key, Value value) { key == "basic" ? value.fields(readField) : readField(key, value); });
  return device;
}

ResourceSlice readResourceSlice(Value root) {
  ResourceSlice slice;
  std::string driver;
  const auto readPool = [&](std::string_view key, Value value) {
    if (key == "name") slice.pool = value.text();
    if (key == "generation") slice.generation = value.integer();
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "driver") driver = value.text();
    if (key == "nodeName") slice.nodeName = value.text();
    if (key == "pool") value.fields(readPool);
    if (key == "devices") value.items([&](Value device) { slice.devices.push_back(readSliceDevice(device)); });
    if (key == "sharedCounters") readCounterSets(value, slice.counters);
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") slice.name = readMetadata(value).name;
    if (key == "spec") value.fields(readSpec);
  });
  slice.pool = driver + '/' + slice.pool;
  return driver.starts_with(kGpuDriverPrefix) ? std::move(slice)
                                              : ResourceSlice{slice.name, slice.nodeName, slice.pool};
}

const std::string* nodeOfSlice(const Object& object) {
  const auto& slice = object.get<ResourceSlice>();
  return slice.pool.starts_with(kGpuDriverPrefix) ? &slice.nodeName : nullptr;
}

}  // namespace

Kind resourceSliceKind() {
  return {.id = kindOf<ResourceSlice>(),
          .apiVersion = kDraApiVersion,
          .name = "ResourceSlice",
          .plural = "resourceslices",
          .use = Use::Ledger,
          .isOptional = true,
          .earlierVersions = kDraBetaVersions,
          .decode = [](const Encoded& object) { return Object::of(readResourceSlice(object.root)); },
          .nodeOf = nodeOfSlice};
}

}  // namespace gpumuster::kube
