#include "kube/collection.h"

#include <array>

#include "base/text.h"
#include "model/report_json.h"
#include "net/url.h"

namespace gpumuster::kube {
std::string pathOf(ObjectKind kind, std::string_view namespaceName, std::string_view name) {
  const Kind& info = infoOf(kind);
  return fmt::format("/{}/{}{}{}/{}{}{}", info.apiVersion == "v1" ? "api" : "apis", info.apiVersion,
                     namespaceName.empty() ? "" : "/namespaces/", net::percentEncode(namespaceName), info.plural,
                     name.empty() ? "" : "/", net::percentEncode(name));
}

std::string displayName(ObjectKind kind) {
  const Kind& info = infoOf(kind);
  // Several projects have jobs, queues and pod groups.
  if (info.isAuxiliary() && info.isOptional) return fmt::format("{}.{}", info.plural, cut(info.apiVersion, "/").first);
  return info.onlyName.empty() ? std::string(info.plural) : fmt::format("{}/{}", info.plural, info.onlyName);
}

Collection Collection::of(ObjectKind kind) {
  const Kind& info = infoOf(kind);
  if (!info.onlyName.empty()) return named(kind, std::string(info.onlyName));
  std::vector<std::string> selectors;
  if (!info.fieldSelector.empty()) selectors.push_back("fieldSelector=" + net::percentEncode(info.fieldSelector));
  if (!info.labelSelector.empty()) selectors.push_back("labelSelector=" + net::percentEncode(info.labelSelector));
  return {kind, pathOf(kind), join(selectors, "&"), info.isBulky};
}

Collection Collection::in(ObjectKind kind, const std::string& namespaceName) {
  Collection collection = of(kind);
  collection.path = pathOf(kind, namespaceName);
  return collection;
}

Collection Collection::podsOn(const std::string& node) {
  Collection collection = of(kindOf<Pod>());
  collection.selector += net::percentEncode(",spec.nodeName=" + node);
  return collection;
}

Collection Collection::named(ObjectKind kind, const std::string& name, const std::string& namespaceName) {
  return {kind, pathOf(kind, namespaceName), "fieldSelector=" + net::percentEncode("metadata.name=" + name)};
}

std::string Collection::url(std::string_view query) const {
  return fmt::format("{}?{}{}{}", path, selector, selector.empty() ? "" : "&", query);
}

bool Collection::tryNextVersion() {
  const Kind& info = infoOf(kind);
  std::vector<std::string_view> versions{info.apiVersion};
  versions.insert(versions.end(), info.otherVersions.begin(), info.otherVersions.end());
  for (std::size_t at = 0; at < versions.size(); ++at) {
    const std::string prefix = fmt::format("/apis/{}/", versions[at]);
    if (!path.starts_with(prefix)) continue;
    path.replace(0, prefix.size(), fmt::format("/apis/{}/", versions[(at + 1) % versions.size()]));
    return at + 1 < versions.size();
  }
  return false;
}

Error Collection::explain(Error error) const {
  if (error.kind != ErrorKind::NotFound) return error;
  if (!infoOf(kind).isOptional) {
    return unavailable("the server does not know {}; check that the kubeconfig's 'server' is a Kubernetes API server",
                       path);
  }
  error.message = cut(infoOf(kind).apiVersion, "/").first == "resource.k8s.io"
                      ? fmt::format("no version of {}.resource.k8s.io is served", plural())
                      : fmt::format("the {} CRD is not installed", infoOf(kind).name);
  return infoOf(kind).apiVersion.starts_with("gpumuster.dev/")
             ? error.withAdvice("install it with 'helm show crds deploy/chart | kubectl apply --server-side -f -'")
             : error;
}

}  // namespace gpumuster::kube
