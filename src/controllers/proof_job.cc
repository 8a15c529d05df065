#include "controllers/proof_job.h"

#include "base/json.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/yaml.h"
#include "kube/kinds/object_tree.h"

namespace gpumuster::controllers {
namespace {

// It is bound at once, since the scheduler would heed the cordon.
void aim(Json& job, const Node& node, const NodeRepair& repair, std::chrono::seconds timeout) {
  std::vector<std::string> cards;
  for (const CardId& card : repair.cards) {
    if (!card.empty()) cards.push_back(card.name());
  }
  Json& spec = job["spec"];
  spec.emplace("backoffLimit", 0);
  spec.emplace("activeDeadlineSeconds", timeout.count());
  spec.emplace("ttlSecondsAfterFinished", 7 * 24h / 1s);
  Json& pod = spec["template"]["spec"];
  pod.emplace("restartPolicy", "Never");
  pod["nodeName"] = node.name;
  for (Json& container : pod["containers"]) {
    container["env"].push_back({{"name", "GPUMUSTER_NODE"}, {"value", node.name}});
    container["env"].push_back({{"name", "GPUMUSTER_GPUS"}, {"value", join(cards, ",")}});
  }
}

constexpr int kForbidden = 403;

std::string jobsIn(const std::string& namespaceName) {
  return fmt::format("/apis/batch/v1/namespaces/{}/jobs", namespaceName);
}

std::string namespaceOf(Json& job, const std::string& home) {
  const Json& given = job["metadata"]["namespace"];
  return given.is_string() ? given.get<std::string>() : home;
}

Error explain(Error error, const std::string& namespaceName) {
  if (error.message.starts_with("a permission is missing"))
    error.message = fmt::format(
        "the controller may not get and create Jobs in the namespace {}; give it the Role of deploy/rbac-repair.yaml "
        "there",
        namespaceName);
  return error;
}

}  // namespace

Result<ProofJob> ProofJob::parse(std::string_view text) {
  using Kind = yaml::Node::Kind;
  const yaml::Node job = TRY(yaml::parse(text));
  if (job["apiVersion"].text != "batch/v1" || job["kind"].text != "Job")
    return invalid("it must be one Job, with 'apiVersion: batch/v1' and 'kind: Job'");
  TRY(job["metadata"].expect(Kind::Mapping));
  if (const yaml::Node& home = job["metadata"]["namespace"]; !home.isNull() && !isDnsSubdomain(home.text))
    return home.error("this cannot name a namespace");
  const yaml::Node& containers = job["spec"]["template"]["spec"]["containers"];
  if (containers.kind != Kind::Sequence || containers.children.empty())
    return invalid("the Job has no list at spec.template.spec.containers");
  for (const yaml::Node& container : containers.children) {
    if (container["image"].text.empty()) return container.error("a container needs an image");
    TRY(container["env"].expect(Kind::Sequence));
  }
  ProofJob parsed;
  parsed.json_ = job.toJson();
  return parsed;
}

Result<> ProofJob::tryOut(kube::Api& api, const std::string& home, const std::stop_token& stop) const {
  Json job = Json::parse(json_);
  const std::string namespaceName = namespaceOf(job, home);
  job["metadata"]["name"] = "gpumuster-proof";
  aim(job, {.name = "any"}, {}, 1min);
  const auto made = api.call(
      {.method = "POST", .path = jobsIn(namespaceName) + "?fieldValidation=Strict&dryRun=All", .body = toJsonText(job)},
      stop);
  return made ? Result<>() : explain(made.error(), namespaceName);
}

Result<std::optional<repair::JobOutcome>> ProofJob::run(kube::Api& api, const std::string& home, const Node& node,
                                                        const NodeRepair& repair, std::chrono::seconds timeout,
                                                        const std::stop_token& stop) const {
  using Outcome = std::optional<repair::JobOutcome>;
  Json job = Json::parse(json_);
  const std::string namespaceName = namespaceOf(job, home);
  const std::string name = "gpumuster-proof-" + sha256Hex(node.uid + formatTimestamp(repair.step().at)).substr(0, 12);
  const std::string path = jobsIn(namespaceName);
  const std::string key = objectKey(namespaceName, name);

  const auto stored = api.call({.path = path + '/' + name}, stop);
  if (!stored && stored.error().kind == ErrorKind::NotFound) {
    job["metadata"]["name"] = name;
    aim(job, node, repair, timeout);
    const auto made =
        api.call({.method = "POST", .path = path + "?fieldValidation=Strict", .body = toJsonText(job)}, stop);
    if (made || made.error().kind == ErrorKind::Conflict) return Outcome();
    const bool isFinal = isAmong(std::array{"400", "403", "404", "422"}, std::to_string(made.error().httpStatus));
    if (!isFinal) return made.error();
    return Outcome({false, "it could not be made: " + explain(made.error(), namespaceName).message});
  }
  if (!stored && stored.error().httpStatus == kForbidden)
    return Outcome({false, explain(stored.error(), namespaceName).message});
  if (!stored) return stored.error();
  const yaml::Node tree = TRY(yaml::parse(*stored));
  if (kube::hasCondition(tree, "Failed"))
    return Outcome({false, fmt::format("{}; see 'kubectl logs -n {} job/{}'",
                                       kube::conditionOf(tree, "Failed")["message"].text, namespaceName, name)});
  return kube::hasCondition(tree, "Complete") ? Outcome({true, key}) : Outcome();
}

}  // namespace gpumuster::controllers
