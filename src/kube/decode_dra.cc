#include "kube/decode_dra.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/metadata.h"

namespace gpumuster::kube {
namespace {

using json::Value;

constexpr std::array kIdentifyingAttributes{"type",       "uuid",          "parentUUID",   "productName",
                                            "model",      "profile",       "pciBusID",     "pciAddr",
                                            "pciAddress", "parentPciAddr", "driverVersion"};

std::string_view withoutDomain(std::string_view name) { return name.substr(name.rfind('/') + 1); }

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

ClaimRequest readClaimRequest(Value object) {
  ClaimRequest request;
  bool wantsAll = false;
  const auto readField = [&](std::string_view key, Value value) {
    if (key == "deviceClassName") request.deviceClass = value.text();
    if (key == "count") request.count = std::clamp<std::int64_t>(value.integer(), 1, INT32_MAX);
    if (key == "allocationMode") wantsAll = value.text() == "All";
  };
  object.fields([&](std::string_view key, Value value) {
    if (key == "exactly") return value.fields(readField);
    if (key != "firstAvailable") return readField(key, value);
    value.items([&](Value choice) {
      if (request.deviceClass.empty()) choice.fields(readField);
    });
  });
  if (wantsAll) request.count = 0;
  return request;
}

void readGrant(Value object, std::vector<Grant>& grants) {
  Grant grant;
  std::string driver;
  bool isAdministrative = false;
  object.fields([&](std::string_view key, Value value) {
    if (key == "request") grant.request = value.text();
    if (key == "driver") driver = value.text();
    if (key == "pool") grant.pool = value.text();
    if (key == "device") grant.device = value.text();
    if (key == "adminAccess") isAdministrative = value.boolean();
    if (key != "consumedCapacity") return;
    std::vector<Resources::Entry> consumed;
    for (const auto& [name, amount] : readResources(value)) consumed.emplace_back(withoutDomain(name), amount);
    grant.consumed = Resources::of(std::move(consumed));
  });
  grant.pool = driver + '/' + grant.pool;
  if (driver.starts_with(kGpuDriverPrefix) && !isAdministrative) grants.push_back(std::move(grant));
}

// Empty unless the selector names exactly one node.
std::string readSelectedNode(Value selector) {
  std::vector<std::string> names;
  const auto readRequirement = [&](Value requirement) {
    requirement.field("values", [&](Value values) { values.items([&](Value name) { names.push_back(name.text()); }); });
  };
  const auto readTerm = [&](Value term) { term.field("matchFields", [&](Value all) { all.items(readRequirement); }); };
  selector.field("nodeSelectorTerms", [&](Value terms) { terms.items(readTerm); });
  return names.size() == 1 ? names.front() : "";
}

}  // namespace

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

ResourceClaim readResourceClaim(Value root) {
  ResourceClaim claim;
  const auto readRequests = [&](Value list) {
    list.items([&](Value one) { claim.requests.push_back(readClaimRequest(one)); });
  };
  const auto readResults = [&](Value list) { list.items([&](Value result) { readGrant(result, claim.grants); }); };
  const auto readAllocation = [&](std::string_view key, Value value) {
    claim.allocated = true;
    if (key == "devices") value.field("results", readResults);
    if (key == "nodeSelector") claim.nodeName = readSelectedNode(value);
  };
  const auto readConsumer = [&](Value consumer) {
    Labels fields = readLabels(consumer);
    if (fields["resource"] == "pods") claim.reservedFor.push_back(fields["name"]);
  };
  const auto readStatus = [&](std::string_view key, Value value) {
    if (key == "allocation") value.fields(readAllocation);
    if (key == "reservedFor") value.items(readConsumer);
  };
  Metadata metadata;
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") metadata = readMetadata(value);
    if (key == "spec") value.field("devices", [&](Value devices) { devices.field("requests", readRequests); });
    if (key == "status") value.fields(readStatus);
  });
  claim.namespaceName = metadata.namespaceName.empty() ? "default" : metadata.namespaceName;
  claim.name = metadata.name;
  return claim;
}

}  // namespace gpumuster::kube
