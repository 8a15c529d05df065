#include "sources/kubernetes_workload.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/decode_pod.h"

namespace gpumuster::sources {
namespace {

using Yaml = yaml::Node;

Result<std::int64_t> readCount(const Yaml& node, std::int64_t otherwise) {
  const auto count = node.isNull() ? otherwise : parseInteger(node.text).value_or(-1);
  if (count < 0 || count > INT32_MAX)
    return node.error(fmt::format("'{}' must be a whole number from 0 to {}", node.key, INT32_MAX));
  return count;
}

// A pod's spec, and how many run at once. The spec is null for kinds that are not known to run pods.
struct PodSource {
  const Yaml* spec = nullptr;
  std::int64_t count = 1;
};

Result<PodSource> podsOf(const Yaml& object) {
  const std::string& kind = object["kind"].text;
  // Other projects have kinds of the same names, such as Volcano's Job.
  if (contains(object["apiVersion"].text, ".")) return PodSource{};
  if (kind == "Pod") return PodSource{&object["spec"]};
  if (isAmong(std::array{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, kind)) {
    return PodSource{&object["spec"]["template"]["spec"], TRY(readCount(object["spec"]["replicas"], 1))};
  }
  if (kind != "Job" && kind != "CronJob") return PodSource{};
  const Yaml& job = kind == "Job" ? object["spec"] : object["spec"]["jobTemplate"]["spec"];
  const std::int64_t parallelism = TRY(readCount(job["parallelism"], 1));
  return PodSource{&job["template"]["spec"], std::min(parallelism, TRY(readCount(job["completions"], parallelism)))};
}

bool hasKey(const Yaml& node, std::string_view key) {
  return std::ranges::any_of(node.children, [&](const Yaml& child) { return child.key == key || hasKey(child, key); });
}

Result<fit::Claim> readClaim(const Yaml& spec) {
  const Yaml& size = spec["resources"]["requests"]["storage"];
  const auto bytes = Quantity::parse(size.text);
  if (!bytes || *bytes < Quantity())
    return spec.error("a claim needs a size such as 10Gi in resources.requests.storage");
  return fit::Claim{spec["storageClassName"].text, bytes->whole()};
}

// What the scheduler or admission would weigh, and the fit does not.
std::vector<fit::Unchecked> unmodelledIn(const Yaml& spec) {
  std::vector<fit::Unchecked> found;
  const auto note = [&](bool present, const char* check, const char* what) {
    if (present) found.push_back({check, what});
  };
  const auto anyIn = [](const Yaml& list, const auto& test) { return std::ranges::any_of(list.children, test); };
  const bool onHostNetwork = spec["hostNetwork"].flag().value_or(false);
  const auto usesHostPort = [&](const Yaml& container) {
    return anyIn(container["ports"],
                 [&](const Yaml& port) { return onHostNetwork || parseInteger(port["hostPort"].text) > 0; });
  };
  note(!spec["affinity"]["podAffinity"][kRequiredAffinity].children.empty(), "podAffinity", "required podAffinity");
  note(!spec["affinity"]["podAntiAffinity"][kRequiredAffinity].children.empty(), "podAntiAffinity",
       "required podAntiAffinity");
  note(anyIn(spec["topologySpreadConstraints"],
             [](const Yaml& one) { return one["whenUnsatisfiable"].text != "ScheduleAnyway"; }),
       "topologySpreadConstraints", "topologySpreadConstraints");
  note(anyIn(spec["containers"], usesHostPort) || anyIn(spec["initContainers"], usesHostPort), "hostPort",
       "a hostPort, which may be taken");
  note(hasKey(spec["volumes"], "persistentVolumeClaim"), "persistentVolumeClaim",
       "a persistentVolumeClaim, whose volume may be tied to some nodes");
  note(!spec["resourceClaims"].children.empty(), "resourceClaims", "resourceClaims for devices");
  note(!spec["schedulingGates"].children.empty(), "schedulingGates", "schedulingGates");
  note(!isAmong(std::array{"", "default-scheduler"}, spec["schedulerName"].text), "schedulerName",
       "a schedulerName of its own");
  note(!spec["runtimeClassName"].text.empty(), "runtimeClassName",
       "a runtimeClassName, which may add overhead or a node selector");
  note(!spec["priorityClassName"].text.empty(), "priorityClassName",
       "a priorityClassName, by which it may preempt other pods");
  return found;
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
    } else {
      objects_.push_back(&node);
    }
  }

  Result<> add(const Yaml& object) {
    const auto [spec, count] = TRY(podsOf(object));
    const std::string& kind = object["kind"].text;
    const std::string name = nameOf(object).empty() ? lowerCase(kind) : nameOf(object);
    if (spec == nullptr) {
      if (kind != "CustomResourceDefinition" && hasKey(object["spec"], "containers")) {
        workload_.unchecked.push_back(
            {"kind", fmt::format("the {} {} runs pods, but that kind is not weighed", kind, name)});
      }
      return {};
    }
    if ((*spec)["containers"].kind != Yaml::Kind::Sequence || (*spec)["containers"].children.empty())
      return invalid("its pod has no containers");
    fit::Demand demand{namespaceOf(object), {{name, count}}, count, TRY(readNeed(*spec))};
    demand.constraints.selector = TRY(NodeSelector::ofPodSpec(*spec));
    demand.constraints.tolerations = TRY(Toleration::ofPodSpec(*spec));
    if (const std::string& node = (*spec)["nodeName"].text; !node.empty()) {
      // Such a pod goes past the scheduler, and the kubelet minds only taints that evict.
      demand.constraints.selector.labels.push_back({"metadata.name", NodeRequirement::Operator::In, {node}, true});
      demand.constraints.tolerations.push_back({"", "NoSchedule"});
    }
    if (count == 0) return {};
    TRY(addClaims(object, *spec, demand));
    for (const auto& [check, what] : unmodelledIn(*spec))
      workload_.unchecked.push_back({check, fmt::format("{} has {}", name, what)});
    if (workload_.demands.size() == kMaxWorkloads) return invalid("there are more than {} workloads", kMaxWorkloads);
    workload_.demands.push_back(std::move(demand));
    return {};
  }

  Result<fit::Amounts> readNeed(const Yaml& spec) {
    Pod pod;
    TRY(json::read(R"({"spec":)" + spec.toJson() + '}', [&](json::Value root) { pod = kube::readPod(root); }));
    fit::Amounts need = fit::amountsOf(pod.request);
    std::erase_if(need, [](const auto& entry) { return entry.second == 0; });
    for (const auto& [resource, amount] : need) {
      if (!contains(resource, "/") && resource != kCpu && !fit::isBytes(resource)) {
        return invalid("there is no resource '{}'; a device's has a domain, as in nvidia.com/gpu", resource);
      }
      resourceNames_.insert(resource);
      if (resourceNames_.size() > kMaxResourceNames)
        return invalid("more than {} different resources are asked for", kMaxResourceNames);
    }
    need.emplace(fit::kPods, 1);
    return need;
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
  std::map<std::string, const Yaml*> claims_;
  Names resourceNames_;
  fit::Workload workload_;
};

}  // namespace

fit::Workload readKubernetesWorkload(const std::vector<yaml::Node>& documents, sdl::Diagnostics& diagnostics) {
  return WorkloadReader(diagnostics).read(documents);
}

}  // namespace gpumuster::sources
