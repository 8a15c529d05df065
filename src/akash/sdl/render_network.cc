#include <algorithm>
#include <set>

#include "akash/sdl/render_parts.h"
#include "base/function_ref.h"
#include "base/text.h"
#include "model/labels.h"

namespace gpumuster::sdl {
namespace {

// Where several are published as one port, the first counts. The Ingress must never lead to a private one.
std::vector<Expose> publicFirst(std::vector<Expose> exposes) {
  std::ranges::stable_partition(exposes, &Expose::isIngress);
  return exposes;
}

// Null if it would have no port.
Json serviceObject(const Subject& subject, const char* type, std::string_view suffix,
                   FunctionRef<bool(const Expose&)> includes) {
  Json ports;
  std::set<std::string> names;
  for (const auto& expose : publicFirst(subject.service.exposes)) {
    const std::string name = fmt::format("{}-{}", lowerCase(expose.proto), expose.publishedPort());
    if (!includes(expose) || !names.insert(name).second) continue;
    ports.push_back(
        {{"name", name}, {"port", expose.publishedPort()}, {"targetPort", expose.port}, {"protocol", expose.proto}});
  }
  if (ports.empty()) return {};
  Json object = subject.object("v1", "Service", suffix);
  object["spec"] = {{"type", type}, {"selector", subject.selector()}, {"ports", std::move(ports)}};
  return object;
}

// As ingress-nginx, which Akash's providers run, reads them.
Json ingressAnnotations(const HttpOptions& http) {
  const auto seconds = [](std::int64_t milliseconds) { return std::to_string((milliseconds + 999) / 1000); };
  std::vector<std::string> cases;
  for (const auto& one : http.nextCases) cases.push_back(isDigits(one) ? "http_" + one : one);
  Json annotations;
  const auto set = [&](const char* name, const std::string& value) {
    annotations[fmt::format("nginx.ingress.kubernetes.io/proxy-{}", name)] = value;
  };
  set("body-size", std::to_string(http.maxBodySize));
  set("read-timeout", seconds(http.readTimeout));
  set("send-timeout", seconds(http.sendTimeout));
  set("next-upstream", cases.empty() ? "off" : join(cases, " "));
  set("next-upstream-tries", std::to_string(http.nextTries));
  set("next-upstream-timeout", seconds(http.nextTimeout));
  if (http.proxyBufferSize != 0) set("buffer-size", std::to_string(http.proxyBufferSize));
  if (http.proxyBufferingDisabled) set("buffering", "off");
  for (const auto& [key, name] : {std::pair("bufferSize", "buffer-size"), std::pair("buffersNumber", "buffers-number"),
                                  std::pair("busyBuffersSize", "busy-buffers-size")}) {
    if (http.proxy.contains(key)) set(name, std::to_string(http.proxy.at(key)));
  }
  if (http.proxy.contains("connectTimeout")) set("connect-timeout", seconds(http.proxy.at("connectTimeout")));
  return annotations;
}

Result<> addIngress(const Subject& subject, Rendering& rendering) {
  const auto& exposes = subject.service.exposes;
  const auto first = std::ranges::find_if(exposes, &Expose::isIngress);
  if (first == exposes.end()) return {};
  std::set<std::string> hosts{asDnsLabel(subject.service.name + '-' + subject.namespaceName, kMaxLabelLength) + '.' +
                              subject.options.ingressDomain};
  for (const auto& expose : exposes) {
    if (expose.isIngress() && expose.hosts) hosts.insert(expose.hosts->begin(), expose.hosts->end());
  }
  const Json backend{{"service", {{"name", subject.service.name}, {"port", {{"number", first->publishedPort()}}}}}};
  const Json paths = Json::array({{{"path", "/"}, {"pathType", "Prefix"}, {"backend", backend}}});
  Json ingress = subject.object("networking.k8s.io/v1", "Ingress");
  ingress["metadata"]["annotations"] = ingressAnnotations(first->http);
  if (!subject.options.ingressClass.empty()) ingress["spec"]["ingressClassName"] = subject.options.ingressClass;
  for (const auto& host : hosts) {
    if (!isDnsSubdomain(host)) return invalid("'{}' is not a host name", host);
    ingress["spec"]["rules"].push_back({{"host", host}, {"http", {{"paths", paths}}}});
  }
  rendering.objects.push_back(std::move(ingress));
  return {};
}

}  // namespace

Result<> renderNetwork(const Subject& subject, Rendering& rendering) {
  std::map<std::pair<std::int64_t, std::string>, std::int64_t> targets;
  std::set<std::string> ips;
  for (const auto& expose : publicFirst(subject.service.exposes)) {
    if (expose.publishedPort() > UINT16_MAX)
      return invalid("there is no port {}; correct its 'as'", expose.publishedPort());
    if (const auto target = targets.try_emplace({expose.publishedPort(), expose.proto}, expose.port).first;
        target->second != expose.port && expose.ip.empty()) {
      rendering.warnings.push_back(
          fmt::format("{} publishes both {} and {} as port {}; one Service port leads to the first only",
                      subject.service.name, target->second, expose.port, expose.publishedPort()));
    }
    if (!expose.ip.empty()) ips.insert(expose.ip);
  }
  const auto add = [&](Json object) {
    if (!object.is_null()) rendering.objects.push_back(std::move(object));
  };
  add(serviceObject(subject, "ClusterIP", "", [](const Expose&) { return true; }));
  add(serviceObject(subject, "NodePort", "-np", [](const Expose& one) { return one.global && !one.isIngress(); }));
  for (int number = 0; const auto& ip : ips) {
    Json object = serviceObject(subject, "LoadBalancer", fmt::format("-ip{}", ++number),
                                [&](const Expose& one) { return one.ip == ip; });
    object["metadata"]["annotations"]["metallb.universe.tf/allow-shared-ip"] = subject.namespaceName + '/' + ip;
    add(std::move(object));
  }
  return addIngress(subject, rendering);
}

}  // namespace gpumuster::sdl
