#include "akash/sdl/parse.h"

#include "akash/sdl/build.h"
#include "akash/sdl/differences.h"
#include "akash/sdl/masking.h"
#include "akash/sdl/relations.h"
#include "akash/sdl/wire_reader.h"

namespace gpumuster::sdl {
namespace {

struct Reading {
  Document document;
  std::optional<Deployment> deployment;
};

Reading readInDialect(const Node& root, Dialect dialect, bool strict, Diagnostics& diagnostics) {
  Reader reader(dialect, strict, diagnostics);
  Reading reading{readDocument(root, reader)};
  if (isWithinLimits(reading.document, diagnostics)) checkRelations(reading.document, reader);
  if (!diagnostics.hasErrors()) reading.deployment = buildDeployment(reading.document, dialect);
  return reading;
}

// The other dialect reads the file too, and what it would refuse or hash differently becomes a warning.
std::optional<Deployment> readSdl(const Node& root, const Options& options, Diagnostics& diagnostics) {
  Reading own = readInDialect(root, options.dialect, options.strict, diagnostics);
  const Dialect otherDialect = options.dialect == Dialect::Go ? Dialect::Ts : Dialect::Go;
  Diagnostics objections;
  const Reading other = readInDialect(root, otherDialect, true, objections);
  std::vector<Diagnostic> warnings;
  for (const Diagnostic& objection : objections.all()) {
    if (!objection.isError || diagnostics.covers(objection)) continue;
    warnings.push_back({false, otherDialect == Dialect::Go ? "refused-by-go" : "refused-by-ts", objection.at,
                        fmt::format("{} refuses this: {}", parserName(otherDialect), objection.message),
                        objection.suggestion});
  }
  for (auto& warning : warnings) diagnostics.add(std::move(warning));
  if (!own.deployment) return std::nullopt;

  Reader reader(options.dialect, options.strict, diagnostics);
  if (options.dialect == Dialect::Go) reportUnstableOrder(own.document, *own.deployment, reader);
  if (other.deployment) {
    const bool ownIsGo = options.dialect == Dialect::Go;
    reportDifferences(own.document, ownIsGo ? *own.deployment : *other.deployment,
                      ownIsGo ? *other.deployment : *own.deployment, reader);
  }
  return std::move(own.deployment);
}

std::optional<Deployment> readRoot(const Node& root, const Options& options, Diagnostics& diagnostics) {
  Reader reader(Dialect::Go, options.strict, diagnostics);
  std::optional<Deployment> deployment;
  if (isWireDocument(root)) {
    deployment = readWireDocument(root, reader);
  } else if (root.kind == Node::Kind::Scalar) {
    reader.refuse(kBoth, root, "this is plain text, not an SDL",
                  "an SDL has the keys version, services, profiles and deployment");
  } else if (root["apiVersion"].isWritten() && root["kind"].isWritten()) {
    reader.refuse(kBoth, root, "this is a Kubernetes object, not an SDL", "'gpumuster fit' takes either");
  } else {
    deployment = readSdl(root, options, diagnostics);
  }
  if (options.groups != nullptr && deployment && !diagnostics.hasErrors())
    joinGroups(*deployment, *options.groups, root, reader);
  return diagnostics.hasErrors() ? std::nullopt : std::move(deployment);
}

}  // namespace

Outcome parse(std::string_view text, const Options& options) {
  return parse(text, yaml::survey(text.size() > kMaxFileBytes ? "" : text, kMaxAliasBytes), options);
}

Outcome parse(std::string_view text, const yaml::Survey& survey, const Options& options) {
  Outcome outcome;
  if (text.size() > kMaxFileBytes) {
    outcome.diagnostics.add({true,
                             "limit",
                             {1, 1},
                             fmt::format("the file is larger than {} MiB", kMaxFileBytes >> 20),
                             "split the deployment"});
    return outcome;
  }
  outcome.diagnostics.addFaultsOf(survey);
  std::vector<yaml::Position> secrets;
  if (survey.documents.size() > 1) {
    outcome.diagnostics.add({true, "syntax", placeOf(survey.documents[1]), "a second document begins here",
                             "keep one SDL in a file, and remove the --- above"});
  }
  if (!survey.documents.empty()) {
    outcome.deployment = readRoot(survey.documents[0], options, outcome.diagnostics);
    secrets = findSecrets(survey.documents[0]);
  } else if (survey.complete) {
    outcome.diagnostics.add({true,
                             "invalid",
                             {1, 1},
                             "the file is empty",
                             "an SDL has the keys version, services, profiles and deployment"});
  }
  outcome.diagnostics.quote(text, secrets);
  return outcome;
}

}  // namespace gpumuster::sdl
