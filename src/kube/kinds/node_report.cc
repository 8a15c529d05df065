#include "base/text.h"
#include "kube/kinds/kind.h"
#include "model/report_json.h"

namespace gpumuster::kube {
namespace {

using json::Value;

StoredReport readReport(Value root) {
  StoredReport stored;
  std::string spec = "{}";
  const auto readOwner = [&](Value owner) {
    std::string kind;
    std::string uid;
    owner.fields([&](std::string_view key, Value value) {
      if (key == "kind") kind = value.text();
      if (key == "uid") uid = value.text();
    });
    if (kind == "Node") stored.ownerUids.push_back(uid);
  };
  const auto readIdentity = [&](std::string_view key, Value value) {
    if (key == "name") stored.name = value.text();
    if (key == "creationTimestamp") stored.created = parseTimestamp(value.text());
    if (key == "ownerReferences") value.items(readOwner);
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.fields(readIdentity);
    if (key == "spec") spec = value.rawObject();
  });
  if (auto report = decodeReport(spec)) {
    stored.report = std::make_shared<const NodeReport>(std::move(*report));
  } else {
    stored.error = report.error().message;
  }
  return stored;
}

bool isSameReport(const Object& first, const Object& second) {
  const auto& [name, owners, report, error, created, samples] = first.get<StoredReport>();
  const auto& other = second.get<StoredReport>();
  return name == other.name && owners == other.ownerUids && error == other.error && created == other.created &&
         (report == other.report || (report && other.report && *report == *other.report)) && samples.empty() &&
         other.samples.empty();
}

}  // namespace

Kind nodeReportKind() {
  return {.id = kindOf<StoredReport>(),
          .apiVersion = kReportApiVersion,
          .name = "NodeReport",
          .plural = "nodereports",
          .use = Use::Fleet,
          .isOptional = true,
          .isBulky = true,
          .decode = [](const Encoded& object) { return Object::of(readReport(object.root)); },
          .nodeOf = [](const Object& object) { return &object.get<StoredReport>().name; },
          .isSame = isSameReport};
}

}  // namespace gpumuster::kube
