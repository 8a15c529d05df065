#include "serve/gate.h"

#include "base/text.h"

namespace gpumuster::serve {
namespace {

bool namesLoopback(const std::string& authority) {
  const auto url = net::parseUrl(authority, "http");
  return url && net::isLoopback(url->address.host);
}

std::string bearerToken(const net::IncomingRequest& request) {
  const std::string header = request.header("authorization");
  const auto [scheme, token] = cut(header, " ");
  return lowerCase(scheme) == "bearer" ? std::string(trim(token)) : "";
}

net::Reply unauthorized(const std::string& reason) {
  return {.status = 401, .body = reason + '\n', .headers = {{"WWW-Authenticate", "Bearer realm=\"gpumuster\""}}};
}

}  // namespace

Result<> mayReadFleet(const Permit& permit) {
  TRY(permit({"list", "nodes"}));
  return permit({"list", "pods"});
}

Result<> mayExec(const Permit& permit, const std::string& namespaceName, const std::string& pod) {
  TRY(permit({"create", "pods/exec", namespaceName, pod}));
  return permit({"get", "pods", namespaceName, pod});
}

net::Reply Gate::refusal(const Error& error) {
  return {error.kind == ErrorKind::Denied ? 403 : 503, error.message + '\n'};
}

net::Reply Gate::admit(const net::IncomingRequest& request, std::function<net::Reply(const Permit&)> admitted) const {
  const std::string host = request.header("host");
  const std::string origin = request.header("origin");
  const std::string token = bearerToken(request);
  if (!origin.empty() && !namesLoopback(origin) && cut(origin, "://").second != host)
    return {403, "another site's page may not use this route\n"};
  if (!token.empty() && api_ != nullptr) {
    const auto review = [api = api_, token, admitted = std::move(admitted)] {
      const auto caller = kube::reviewToken(*api, token);
      if (!caller)
        return caller.error().kind == ErrorKind::Denied ? unauthorized(caller.error().message)
                                                        : refusal(caller.error());
      return admitted(
          [api, who = *caller](const kube::Permission& wanted) { return kube::reviewAccess(*api, who, wanted); });
    };
    return {.later = review, .lane = net::Lane::Reviews};
  }
  if (!request.fromLoopback)
    return unauthorized(api_ != nullptr ? "send a Kubernetes token as 'Authorization: Bearer'"
                                        : "with no cluster to review tokens, this route is served on loopback only");
  // A name of its own that resolves to loopback would let any web page use the operator's browser.
  if (!namesLoopback(host))
    return {403, "without a token, Host and Origin must name localhost or a loopback address\n"};
  return admitted([isInPod = isInPod_](const kube::Permission& wanted) -> Result<> {
    if (!isInPod || wanted.resource != "pods/exec") return {};
    return Error{ErrorKind::Denied, "inspecting a pod takes your own Kubernetes token, as 'Authorization: Bearer'"};
  });
}

}  // namespace gpumuster::serve
