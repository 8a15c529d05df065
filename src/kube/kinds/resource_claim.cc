#include <algorithm>

#include "base/text.h"
#include "kube/kinds/dra.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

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

const std::string* nodeOfClaim(const Object& object) {
  const auto& claim = object.get<ResourceClaim>();
  return claim.grants.empty() ? nullptr : &claim.nodeName;
}

}  // namespace

Kind resourceClaimKind() {
  return {.id = kindOf<ResourceClaim>(),
          .apiVersion = kDraApiVersion,
          .name = "ResourceClaim",
          .plural = "resourceclaims",
          .use = Use::Ledger,
          .isOptional = true,
          .earlierVersions = kDraBetaVersions,
          .decode = [](const Encoded& object) { return Object::of(readResourceClaim(object.root)); },
          .snapshotFields = R"({"spec": {"devices": {"requests": 1}},
                 "status": {"reservedFor": 1, "allocation": {"nodeSelector": 1, "devices": {"results": 1}}}})",
          .keepsAnnotation = [](std::string_view key) { return key.starts_with("resource.kubernetes.io/"); },
          .nodeOf = nodeOfClaim,
          .isInUse = [](const Fleet& fleet) { return fleet.usesDra(); }};
}

}  // namespace gpumuster::kube
