#include "sources/kubernetes_workload.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/kinds/pod.h"
#include "ledger/schemes/definition.h"

namespace gpumuster::sources {
namespace {

using Yaml = yaml::Node;

Result<std::int64_t> readCount(const Yaml& node, std::int64_t otherwise) {
  const auto count = node.isNull() ? otherwise : parseInteger(node.text).value_or(-1);
  if (count < 0 || count > INT32_MAX)
    return node.error(fmt::format("'{}' must be a whole number from 0 to {}", node.key, INT32_MAX));
  return count;
}

// A pod or its template, and how many run at once. It is null for kinds that are not known to run pods.
struct PodSource {
  const Yaml* pod = nullptr;
  std::int64_t count = 1;
};

Result<PodSource> podsOf(const Yaml& object) {
  const std::string& kind = object["kind"].text;
  if (!isKindName(kind)) return invalid("there is no such kind; kinds are written like Deployment");
  // Other projects have kinds of the same names, such as Volcano's Job.
  if (contains(object["apiVersion"].text, ".")) return PodSource{};
  if (kind == "Pod") return PodSource{&object};
  if (isAmong(std::array{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, kind)) {
    return PodSource{&object["spec"]["template"], TRY(readCount(object["spec"]["replicas"], 1))};
  }
  if (kind != "Job" && kind != "CronJob") return PodSource{};
  const Yaml& job = kind == "Job" ? object["spec"] : object["spec"]["jobTemplate"]["spec"];
  const std::int64_t parallelism = TRY(readCount(job["parallelism"], 1));
  return PodSource{&job["template"], std::min(parallelism, TRY(readCount(job["completions"], parallelism)))};
}

Result<fit::VolumeRequest> readClaim(const Yaml& spec) {
  const Yaml& size = spec["resources"]["requests"]["storage"];
  const auto bytes = Quantity::parse(size.text);
  if (!bytes || *bytes < Quantity())
    return spec.error("a claim needs a size such as 10Gi in resources.requests.storage");
  return fit::VolumeRequest{spec["storageClassName"].text, bytes->whole()};
}

// What the API server would refuse, and what would otherwise pass for a smaller request.
Result<> checkResources(const Yaml& resources) {
  TRY(resources.expectKeys({"limits", "requests", "claims"}));
  for (const char* side : {"limits", "requests"}) {
    for (const Yaml& entry : resources[side].children) {
      const auto amount = Quantity::parse(entry.text);
      const auto limit = Quantity::parse(resources["limits"][entry.key].text);
      if (!amount) return entry.error(amount.error().in(fmt::format("{}.{}", side, entry.key)).message);
      if (isExtendedResource(entry.key) && Quantity::of(amount->whole()) != *amount)
        return entry.error(fmt::format("{} must be a whole number", entry.key));
      if (limit && (isExtendedResource(entry.key) ? *amount != *limit : *amount > *limit))
        return entry.error(fmt::format("the request for {} must {} its limit", entry.key,
                                       isExtendedResource(entry.key) ? "equal" : "not exceed"));
    }
  }
  return {};
}

class WorkloadReader {
 public:
  explicit WorkloadReader(sdl::Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  fit::Workload read(const std::vector<Yaml>& documents) {
    for (const Yaml& document : documents) collect(document);
    for (const Yaml* object : objects_) {
      if ((*object)["kind"].text == "PersistentVolumeClaim")
        claims_.emplace(objectKey(namespaceOf(*object), nameOf(*object)), object);
    }
    for (const Yaml* object : objects_) {
      if (const auto added = add(*object); !added) {
        diagnostics_.add({true,
                          "invalid",
                          {object->line, object->column},
                          added.error().in(fmt::format("{} {}", (*object)["kind"].text, nameOf(*object))).message,
                          "'kubectl apply --dry-run=server' checks the whole object"});
      }
    }
    return std::move(workload_);
  }

 private:
  static std::string nameOf(const Yaml& object) {
    const Yaml& metadata = object["metadata"];
    return metadata["name"].isNull() ? std::string(trim(metadata["generateName"].text, "-")) : metadata["name"].text;
  }
  static std::string namespaceOf(const Yaml& object) { return object["metadata"]["namespace"].text; }

  void collect(const Yaml& node) {
    if (node.kind == Yaml::Kind::Sequence || node["kind"].text.ends_with("List")) {
      for (const Yaml& item : (node.kind == Yaml::Kind::Sequence ? node : node["items"]).children) collect(item);
    } else if (node["kind"].text.empty()) {
      diagnostics_.add({true,
                        "invalid",
                        {node.line, node.column},
                        "this is not a Kubernetes object, for it has no 'kind'",
                        "add one, or remove it"});
    } else if (const auto [earlier, isNew] =
                   placeByName_.try_emplace({node["kind"].text, namespaceOf(node), nameOf(node)}, objects_.size());
               !isNew && !node["metadata"]["name"].isNull()) {
      // As with `kubectl apply`, the last of a name stands. The earlier is still checked.
      replaced_.insert(objects_[earlier->second]);
      earlier->second = objects_.size();
      objects_.push_back(&node);
    } else {
      objects_.push_back(&node);
    }
  }

  Result<> add(const Yaml& object) {
    const auto [podTemplate, count] = TRY(podsOf(object));
    const std::string& kind = object["kind"].text;
    const std::string name = nameOf(object).empty() ? lowerCase(kind) : nameOf(object);
    if (podTemplate == nullptr) {
      if (kind != "CustomResourceDefinition" && object["spec"].hasAnywhere("containers")) {
        workload_.unchecked.push_back(
            {"kind", fmt::format("the {} {} runs pods, but that kind is not weighed", kind, name)});
      }
      return {};
    }
    const Yaml& spec = (*podTemplate)["spec"];
    if (spec["containers"].kind != Yaml::Kind::Sequence || spec["containers"].children.empty())
      return invalid("its pod has no containers");
    for (const char* list : {"initContainers", "containers"}) {
      for (const Yaml& container : spec[list].children) TRY(checkResources(container["resources"]));
    }
    const auto pod = TRY(readTemplate(*podTemplate, namespaceOf(object), name));
    const PodPlacement placement = TRY(PodPlacement::ofPodSpec(spec));
    if (count == 0 || replaced_.contains(&object)) return {};
    fit::Demand demand = fit::demandOf(pod, placement, count, workload_.unchecked);
    TRY(addClaims(object, spec, demand));
    if (workload_.demands.size() == kMaxWorkloads) return invalid("there are more than {} workloads", kMaxWorkloads);
    workload_.demands.push_back(std::move(demand));
    return {};
  }

  Result<Shared<Pod>> readTemplate(const Yaml& podTemplate, const std::string& namespaceName, const std::string& name) {
    Pod pod;
    const std::string text = fmt::format(R"({{"metadata":{{"annotations":{}}},"spec":{}}})",
                                         podTemplate["metadata"]["annotations"].toJson(), podTemplate["spec"].toJson());
    TRY(json::read(text, [&](json::Value root) { pod = kube::readPod({root, text, ledger::isSharingKey}); }));
    pod.namespaceName = namespaceName;
    pod.name = name;
    for (const auto& [resource, amount] : pod.request) {
      if (amount.isZero()) continue;
      if (!contains(resource, "/") && resource != kCpu && !fit::isBytes(resource)) {
        return invalid("there is no resource '{}'; a device's has a domain, as in nvidia.com/gpu", resource);
      }
      resourceNames_.insert(resource);
      if (resourceNames_.size() > kMaxResourceNames)
        return invalid("more than {} different resources are asked for", kMaxResourceNames);
    }
    return std::make_shared<const Pod>(std::move(pod));
  }

  Result<> addClaims(const Yaml& object, const Yaml& spec, fit::Demand& demand) {
    for (const Yaml& one : object["spec"]["volumeClaimTemplates"].children)
      demand.claims.push_back(TRY(readClaim(one["spec"])));
    for (const Yaml& volume : spec["volumes"].children) {
      if (!volume["ephemeral"].isNull())
        demand.claims.push_back(TRY(readClaim(volume["ephemeral"]["volumeClaimTemplate"]["spec"])));
      // A claim in the same file is counted once, with the first that uses it.
      if (const auto declared =
              claims_.extract(objectKey(demand.group, volume["persistentVolumeClaim"]["claimName"].text))) {
        demand.claims.push_back(TRY(readClaim((*declared.mapped())["spec"])));
        demand.claims.back().shared = true;
      }
    }
    return {};
  }

  sdl::Diagnostics& diagnostics_;
  std::vector<const Yaml*> objects_;
  std::map<std::array<std::string, 3>, std::size_t> placeByName_;
  std::set<const Yaml*> replaced_;
  std::map<std::string, const Yaml*> claims_;
  Names resourceNames_;
  fit::Workload workload_;
};

}  // namespace

fit::Workload readKubernetesWorkload(const std::vector<yaml::Node>& documents, sdl::Diagnostics& diagnostics) {
  return WorkloadReader(diagnostics).read(documents);
}

}  // namespace gpumuster::sources
