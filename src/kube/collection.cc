#include "kube/collection.h"

#include <array>

#include "model/report_json.h"
#include "net/url.h"

namespace gpumuster::kube {
namespace {

// In the order of ObjectKind.
constexpr std::array<KindInfo, kObjectKinds> kKinds{{
    {"v1", "Node", "nodes"},
    {"v1", "Pod", "pods"},
    {kReportApiVersion, "NodeReport", "nodereports", true},
    {"coordination.k8s.io/v1", "Lease", "leases"},
    {"storage.k8s.io/v1", "StorageClass", "storageclasses"},
    {"v1", "PersistentVolume", "persistentvolumes"},
    {kNfdApiVersion, "NodeFeature", "nodefeatures", true},
    {kNfdApiVersion, "NodeFeatureRule", "nodefeaturerules", true},
    {kNfdApiVersion, "NodeFeatureGroup", "nodefeaturegroups", true},
    {"v1", "Namespace", "namespaces"},
    {"nvidia.com/v1", "ClusterPolicy", "clusterpolicies", true},
    {"v1", "ConfigMap", "configmaps"},
    {"apps/v1", "DaemonSet", "daemonsets"},
    {"ceph.rook.io/v1", "CephCluster", "cephclusters", true},
    {kDraApiVersion, "ResourceSlice", "resourceslices", true},
    {kDraApiVersion, "ResourceClaim", "resourceclaims", true},
    {"v1", "ConfigMap", "configmaps", false, "volcano-vgpu-device-config"},
    {"v1", "ConfigMap", "configmaps", false, "hami-scheduler-device"},
}};

}  // namespace

const KindInfo& infoOf(ObjectKind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

std::string pathOf(ObjectKind kind, std::string_view namespaceName, std::string_view name) {
  const KindInfo& info = infoOf(kind);
  return fmt::format("/{}/{}{}{}/{}{}{}", info.apiVersion == "v1" ? "api" : "apis", info.apiVersion,
                     namespaceName.empty() ? "" : "/namespaces/", net::percentEncode(namespaceName), info.plural,
                     name.empty() ? "" : "/", net::percentEncode(name));
}

std::string displayName(ObjectKind kind) {
  const KindInfo& info = infoOf(kind);
  return info.onlyName.empty() ? std::string(info.plural) : fmt::format("{}/{}", info.plural, info.onlyName);
}

Collection Collection::of(ObjectKind kind) {
  if (!infoOf(kind).onlyName.empty()) return named(kind, std::string(infoOf(kind).onlyName));
  Collection all{kind, pathOf(kind), ""};
  all.isBulky = kind == ObjectKind::Node || kind == ObjectKind::Pod || kind == ObjectKind::Report ||
                kind == ObjectKind::NodeFeature;
  if (kind == ObjectKind::Pod)
    all.selector = "fieldSelector=" + net::percentEncode("status.phase!=Succeeded,status.phase!=Failed");
  if (kind == ObjectKind::Heartbeat) all.selector = "labelSelector=" + net::percentEncode(kHeartbeatLabel);
  return all;
}

Collection Collection::named(ObjectKind kind, const std::string& name, const std::string& namespaceName) {
  return {kind, pathOf(kind, namespaceName), "fieldSelector=" + net::percentEncode("metadata.name=" + name)};
}

std::string Collection::url(std::string_view query) const {
  return fmt::format("{}?{}{}{}", path, selector, selector.empty() ? "" : "&", query);
}

Error Collection::explain(Error error) const {
  if (error.kind != ErrorKind::NotFound) return error;
  if (!infoOf(kind).isOptional) {
    return unavailable("the server does not know {}; check that the kubeconfig's 'server' is a Kubernetes API server",
                       path);
  }
  error.message = infoOf(kind).apiVersion == kDraApiVersion
                      ? fmt::format("{}/{} is not served", kDraApiVersion, plural())
                      : fmt::format("the {} CRD is not installed", infoOf(kind).name);
  return kind == ObjectKind::Report ? error.withAdvice("install it with 'kubectl apply -f deploy/chart/crds/'") : error;
}

}  // namespace gpumuster::kube
