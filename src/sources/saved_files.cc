#include "sources/saved_files.h"

#include <algorithm>
#include <map>
#include <new>

#include "akash/inventory_reader.h"
#include "audit/checks/scheduler_gauges.h"
#include "base/memory_limit.h"
#include "base/text.h"
#include "health/parsers/captures.h"
#include "sources/input_files.h"
#include "sources/machine_names.h"
#include "sources/object_documents.h"
#include "sources/text_kinds.h"

namespace gpumuster::sources {
namespace {

constexpr const char* kFilesCheck = "files";

// Null if the text has nothing to do with health.
std::optional<Result<SavedObjects>> capturesIn(std::string_view text) {
  health::Captures captures = health::readCaptures(text);
  if (captures.samples.empty() && !captures.unread.empty())
    return refuseOtherTool(text).value_or(invalid("{}", captures.unread.front()));
  if (captures.samples.empty() && !captures.passedOver.empty())
    return Error{ErrorKind::NotFound, captures.passedOver.front()};
  if (captures.samples.empty()) return std::nullopt;
  SavedObjects saved{.captures = std::move(captures.samples)};
  if (const auto other = refuseOtherTool(text); other && other->kind != ErrorKind::NotFound)
    saved.unread.push_back({kFilesCheck, "in part, " + other->message});
  for (std::string& reason : captures.unread) saved.unread.push_back({kFilesCheck, std::move(reason)});
  for (std::string& reason : captures.passedOver) saved.passedOver.push_back({kFilesCheck, std::move(reason)});
  return saved;
}

// The error for a text that holds nothing which could matter is NotFound.
Result<SavedObjects> parseAnything(std::string_view text, bool mayBeObjects, cluster::Recorder* recorder) try {
  if (trim(text).empty())
    return Error{ErrorKind::NotFound, mayBeObjects ? fmt::format("it is empty; {}", kHowToSave) : "it is empty"};
  if (auto refusal = refuseBinary(text)) return *refusal;
  if (auto refusal = text.starts_with("==== START logs") ? refuseOtherTool(cut(text, "\n").first) : std::nullopt)
    return *refusal;
  const bool isObjects = holdsObjects(text);
  if (auto captures = isObjects ? std::nullopt : capturesIn(text)) {
    // Objects can be written in more ways than their first lines tell.
    auto objects = *captures || !mayBeObjects ? Error() : parseObjectDocuments(text, recorder);
    return objects && !objects->objects.empty() ? std::move(objects) : std::move(*captures);
  }
  if (auto refusal = isObjects ? std::nullopt : refuseOtherTool(text)) return *refusal;
  if (!isObjects && !mayBeObjects) return Error{ErrorKind::NotFound, "it says nothing of GPUs, nodes or pods"};
  if (auto inventory = TRY(akash::readInventory(text))) return SavedObjects{.inventories = {std::move(*inventory)}};
  auto objects = parseObjectDocuments(text, recorder);
  if (objects || !isObjects) return objects;
  const auto bare = bareObjects(text);
  if (bare) objects = parseObjectDocuments(*bare, recorder);
  // People paste a log beside objects. A pod's log in a dump is its tenant's word.
  auto captures =
      contains(text, "==== START logs") || (!bare && trim(text).starts_with('{')) ? std::nullopt : capturesIn(text);
  if (!captures || !*captures || (objects && std::ranges::none_of((*captures)->captures, [](const HealthSample& one) {
                                    return one.log || !one.cards.empty();
                                  })))
    return objects;
  if (objects) (*captures)->objects = std::move(objects->objects);
  (*captures)->unread.push_back(
      {kFilesCheck, "it mixes Kubernetes objects with other text; save each in a file of its own"});
  return std::move(*captures);
} catch (const std::bad_alloc&) {
  return tooLargeForMemory();
}

bool hasSchedulerGauges(std::string_view text) {
  return std::ranges::any_of(audit::schedulerGaugeNames(), [&](const std::string& name) {
    return text.starts_with(name) || contains(text, '\n' + name);
  });
}

// Without them, cards would seem free or gone.
bool mayBeNodesOrPods(const InputFile& file) {
  const std::string name = lowerCase(file.name);
  return namesObjects(file.name) && (file.depth == 1 || contains(name, "pods") || contains(name, "nodes"));
}

class Gatherer {
 public:
  explicit Gatherer(cluster::Recorder* recorder) : recorder_(recorder) {}

  Result<> add(const InputFile& file) {
    const bool mustBeRead = file.depth == 0;
    auto saved =
        file.text ? parseAnything(*file.text, mustBeRead || namesObjects(file.name), recorder_) : file.text.error();
    if (saved) return merge(file.name, *file.text, std::move(*saved));
    const Error& error = saved.error();
    const std::string message =
        contains(error.message, file.name) ? error.message : fmt::format("{}: {}", file.name, error.message);
    const bool isHarmless = error.kind == ErrorKind::NotFound;
    const bool isEmptyDump = file.text && file.depth == 1 && namesObjects(file.name) && trim(*file.text).empty();
    if (mustBeRead || isEmptyDump || (!isHarmless && mayBeNodesOrPods(file))) return invalid("{}", message);
    isHarmless ? passOver(file.name, std::string(cut(error.message, "; save it with").first))
               : all_.unread.push_back({kFilesCheck, message});
    return {};
  }

  SavedObjects take() && {
    constexpr std::size_t kMostNamed = 20;
    const CapturePlaces places(all_.captures);
    for (auto& [reason, names] : passedOver_) {
      std::erase_if(names, [&, &why = reason](const std::string& name) {
        const bool isVacant = places.isVacant(name);
        if (isVacant)
          all_.unread.push_back({kFilesCheck, fmt::format("{}: {}, where other machines have a capture", name, why)});
        return isVacant;
      });
    }
    std::erase_if(passedOver_, [](const auto& entry) { return entry.second.empty(); });
    for (const auto& [reason, names] : passedOver_)
      all_.passedOver.push_back({kFilesCheck, fmt::format("{}: {}", nameSome(names, kMostNamed), reason)});
    for (auto* list : {&all_.unread, &all_.passedOver}) {
      constexpr std::size_t kMostListed = 200;
      const std::size_t more = list->size() - std::min(list->size(), kMostListed);
      list->resize(list->size() - more);
      if (more > 0) list->push_back({kFilesCheck, fmt::format("and {} more like those", more)});
      for (Unchecked& one : *list) one.reason = printable(one.reason);
    }
    nameMachines(all_.captures);
    return std::move(all_);
  }

 private:
  void passOver(const std::string& name, const std::string& reason) { passedOver_[reason].push_back(name); }

  // Two clusters may well have nodes of one name, and only a UID shows that two are the same node.
  void noteNamesakes(const std::string& file, const std::vector<Object>& objects) {
    // By the earlier file, and by whether their UIDs differ.
    std::map<std::pair<std::string, bool>, std::vector<std::string>> clashes;
    for (const Object& object : objects) {
      const auto node = object.as<Node>();
      if (!node) continue;
      auto& [earlierFile, uid] = nodes_[node->name];
      if (!earlierFile.empty() && earlierFile != file && (uid.empty() || uid != node->uid))
        clashes[{earlierFile, !uid.empty() && !node->uid.empty()}].push_back(node->name);
      earlierFile = file;
      uid = node->uid;
    }
    for (const auto& [origin, names] : clashes) {
      const auto& [earlier, areOthers] = origin;
      (areOthers ? all_.unread : all_.passedOver)
          .push_back(
              {kFilesCheck,
               fmt::format(
                   "{}: the {} {}, because {} has the same {}; the pods of both files count against the later, so "
                   "ask about one cluster at a time",
                   earlier, names.size() == 1 ? "node" : "nodes", nameSome(names), file,
                   names.size() == 1 ? "name" : "names")});
    }
  }

  Result<> merge(const std::string& name, std::string_view text, SavedObjects saved) {
    if (saved.snapshot) all_.snapshot = std::move(saved.snapshot);
    const bool isLog =
        std::ranges::any_of(saved.captures, [](const HealthSample& one) { return one.log && one.cards.empty(); });
    if (saved.objects.empty() && !isLog && hasSchedulerGauges(text)) {
      all_.schedulerScrapes.emplace_back(name, text);
      std::erase_if(saved.captures, [](const HealthSample& one) { return one.cards.empty(); });
    }
    for (HealthSample& capture : saved.captures) {
      capture.source = name;
      if (!capture.problem.empty()) all_.unread.push_back({name, capture.problem});
      if (capture.attachedCards > 0)
        passOver(name,
                 fmt::format("it describes {} of {} attached cards", capture.cards.size(), capture.attachedCards));
      all_.captures.push_back(std::move(capture));
    }
    noteNamesakes(name, saved.objects);
    std::ranges::move(saved.objects, std::back_inserter(all_.objects));
    std::ranges::move(saved.inventories, std::back_inserter(all_.inventories));
    for (const auto& reason : saved.skipped) all_.skipped.push_back(fmt::format("{}: {}", name, reason));
    for (const Unchecked& one : saved.unread)
      all_.unread.push_back({one.check, fmt::format("{}: {}", name, one.reason)});
    for (const Unchecked& one : saved.passedOver) passOver(name, one.reason);
    return {};
  }

  cluster::Recorder* recorder_;
  SavedObjects all_;
  /// The file and the UID of each node, by its name.
  std::map<std::string, std::pair<std::string, std::string>> nodes_;
  /// The files, by the reason.
  std::map<std::string, std::vector<std::string>> passedOver_;
};

}  // namespace

Result<SavedObjects> parseSavedObjects(std::string_view text, cluster::Recorder* recorder) {
  auto saved = parseAnything(text, true, recorder);
  if (!saved) return invalid("{}", saved.error().message);
  return saved;
}

Result<SavedObjects> readSavedObjects(const std::vector<std::string>& paths, cluster::Recorder* recorder) {
  Gatherer gatherer(recorder);
  TRY(forEachInput(paths, [&](const InputFile& file) { return gatherer.add(file); }));
  return std::move(gatherer).take();
}

}  // namespace gpumuster::sources
