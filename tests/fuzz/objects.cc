#include "base/json.h"
#include "health/acknowledgements.h"
#include "inputs.h"
#include "invariants.h"
#include "sources/saved_files.h"

namespace gpumuster::fuzz {
namespace {

std::set<std::pair<ObjectKind, std::string>> keysOf(const std::vector<Object>& objects) {
  std::set<std::pair<ObjectKind, std::string>> keys;
  for (const Object& object : objects) keys.emplace(object.kind(), object.key());
  return keys;
}

void checkSnapshot(const sources::SavedObjects& saved, cluster::Recorder& recorder, const Fleet& fleet) {
  for (const Object& object : saved.objects) recorder.keep(object);
  const auto again = sources::parseSavedObjects(recorder.snapshot(fleet, "input", kNow));
  require(again && again->snapshot, "a snapshot can be read");
  require(again->skipped.empty(), "a snapshot has nothing that must be skipped");
  // Only the fields in use are checked on the way in, and an object that is not JSON elsewhere is left out.
  require(keysOf(again->objects).size() <= keysOf(saved.objects).size(), "a snapshot adds no object");
}

}  // namespace

void objects(std::string_view bytes) {
  cluster::Recorder recorder;
  const auto saved = sources::parseSavedObjects(bytes, &recorder);
  if (!succeeded(saved) || (saved->objects.empty() && !saved->snapshot)) return;
  const api::ViewContext context = contextOf(saved->objects, saved->snapshot.value_or(cluster::SnapshotExtras()));
  requireViews(context);
  requireMetrics(*context.ledger());
  for (const auto& state : context.fleet->nodes) {
    requireLabels(*state, *context.fleet->labelInputs, allFamilies());
    const std::string once = health::withAcknowledgements(*state->node, {});
    const Node rewritten{.annotations = {{std::string(kAcknowledgedAnnotation), once}}};
    require(health::withAcknowledgements(rewritten, {}) == once, "acknowledgements are read as they were written");
  }
  checkSnapshot(*saved, recorder, *context.fleet);
}

}  // namespace gpumuster::fuzz
