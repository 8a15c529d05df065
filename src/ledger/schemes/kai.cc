// KAI's fractions: a reservation pod holds the card from the kubelet, and the pods of its group share it.

#include "ledger/schemes/kai.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "ledger/schemes/vgpu.h"

namespace gpumuster::ledger {
namespace kai {
namespace {

constexpr std::string_view kGroupLabel = "runai-gpu-group";
constexpr std::string_view kCardKey = "run.ai/reserve_for_gpu_index";
constexpr std::string_view kFractionKey = "gpu-fraction";
constexpr std::string_view kMemoryKey = "gpu-memory";

std::string cardIdOf(const NodeLedgerBuilder& builder, const Pod& reservation) {
  const std::string_view annotated = labelValue(reservation.devices->annotations, kCardKey);
  if (annotated.starts_with("GPU-")) return printable(annotated, 128);
  for (const PodContainer& container : reservation.devices->containers) {
    if (const auto ids = builder.kubeletIds().of(reservation, container.name, kNvidiaGpu); !ids.empty())
      return std::string(ids.front());
  }
  return "";
}

// Null for a pod that wants no fraction.
Result<std::optional<GpuRequest>> readRequest(const PodDevices& pod) {
  const auto* amount = firstOf(pod.annotations, {kFractionKey, kMemoryKey});
  const auto firstApp = std::ranges::find(pod.containers, ContainerRole::App, &PodContainer::role);
  if (amount == nullptr || firstApp == pod.containers.end()) return std::optional<GpuRequest>();
  const auto named = std::ranges::find(pod.containers, labelValue(pod.annotations, "gpu-fraction-container-name"),
                                       &PodContainer::name);
  GpuRequest request{Scheme::Kai, (named != pod.containers.end() ? named : firstApp)->name, ContainerRole::App,
                     amount->first};
  if (const auto* devices = firstOf(pod.annotations, {"gpu-fraction-num-devices"}))
    request.cards = TRY(readField(devices->second, "gpu-fraction-num-devices", 1, kMaxRecords));
  if (amount->first == kMemoryKey) {
    request.memoryName = kMemoryKey;
    request.memoryUnits = TRY(readField(trim(amount->second), "gpu-memory", 1, kMaxCardBytes / kMebibyte));
    return std::optional(request);
  }
  const std::string_view text = trim(amount->second);
  double fraction = 0;
  const bool isNumber = std::from_chars(text.begin(), text.end(), fraction).ptr == text.end();
  if (!isNumber || !(fraction >= kTolerance && fraction <= 1))
    return invalid("gpu-fraction must be above 0 and at most 1, not '{}'", printable(text, 60));
  request.millionths = std::llround(fraction * kWholeInMillionths);
  return std::optional(request);
}

void addRequests(const Pod& pod, const RequestContext& /*context*/, GpuRequests& requests) {
  if (const auto request = readRequest(*pod.devices).value_or(std::nullopt)) requests.push_back(*request);
}

// A reservation names a card of a node that knows only how many it has.
void registerCards(NodeLedgerBuilder& builder) {
  for (const auto& pod : builder.pods()) {
    const std::string id = isKaiReservation(*pod) ? cardIdOf(builder, *pod) : "";
    const auto isNameless = [](const CardAccount& one) {
      return one.card.model.vendor == "nvidia" && one.card.uuid.empty();
    };
    if (id.empty() || (builder.find(id) == nullptr && std::ranges::none_of(builder.cards(), isNameless))) continue;
    CardAccount& account = builder.recognize({"nvidia", id});
    if (!account.scheme) account.scheme = Scheme::Kai;
  }
}

struct Group {
  /// Null if it is not known.
  CardAccount* card = nullptr;
  double held = 0;
  /// An amount of memory is held of a card whose size is not known.
  bool inDoubt = false;
};

// Of the card if it is known, else of the node's first.
std::int64_t memoryOf(NodeLedgerBuilder& builder, const CardAccount* card) {
  for (const CardAccount& one : builder.cards()) {
    if (card == nullptr && one.card.model.vendor == "nvidia") card = &one;
  }
  return card != nullptr ? card->card.memoryBytes.value_or(0) : 0;
}

void enterFraction(NodeLedgerBuilder& builder, const Shared<Pod>& pod, const GpuRequest& request, Group& group) {
  const std::int64_t cardBytes = memoryOf(builder, group.card);
  Holder holder{request.container};
  if (cardBytes > 0 || request.memoryUnits > 0) holder.memoryBytes = request.bytesOn(cardBytes, kMebibyte);
  if (cardBytes > 0 && holder.memoryBytes > cardBytes) {
    return reportAssignment(builder, *pod, AssignmentError::ExceedsCard,
                            fmt::format("{} MiB of a card with {}", request.memoryUnits, cardBytes / kMebibyte),
                            firstOf(pod->devices->annotations, {kMemoryKey}));
  }
  holder.share = request.memoryUnits == 0 ? static_cast<double>(request.millionths) / kWholeInMillionths
                 : cardBytes > 0 ? static_cast<double>(request.memoryUnits * kMebibyte) / static_cast<double>(cardBytes)
                                 : 0;
  group.held += holder.share;
  group.inDoubt = group.inDoubt || holder.share == 0;
  if (group.card == nullptr && group.held > 1 + kTolerance)
    reportAssignment(builder, *pod, AssignmentError::Conflict, "its group has more than one card's worth", nullptr);
  Holding holding{pod, nullptr, Scheme::Kai, {std::move(holder)}};
  group.card != nullptr ? builder.hold(*group.card, std::move(holding))
                        : builder.holdUnplaced("nvidia", std::move(holding));
}

void enterHolders(NodeLedgerBuilder& builder) {
  std::map<std::string, Group> groups;
  for (const auto& pod : builder.pods()) {
    if (!isKaiReservation(*pod)) continue;
    builder.settle(*pod, kNvidiaGpu);
    const std::string id = cardIdOf(builder, *pod);
    CardAccount* card = builder.cards().size() == 1 && id.empty() ? &builder.cards().front() : builder.find(id);
    if (card == nullptr && !id.empty())
      reportAssignment(builder, *pod, AssignmentError::UnknownCard, id + " is not there",
                       firstOf(pod->devices->annotations, {kCardKey}));
    if (card != nullptr && !card->scheme) card->scheme = Scheme::Kai;
    groups[kaiGroupsOf(*pod).front()].card = card;
  }
  for (const auto& pod : builder.pods()) {
    // Without a group it was not KAI that bound the pod, and the annotations mean nothing.
    const auto names = isKaiReservation(*pod) ? std::vector<std::string>() : kaiGroupsOf(*pod);
    const auto request = names.empty() ? std::optional<GpuRequest>() : readRequest(*pod->devices);
    if (!request)
      reportAssignment(builder, *pod, AssignmentError::Malformed, request.error().message,
                       firstOf(pod->devices->annotations, {kFractionKey, kMemoryKey}));
    if (!request || !*request) continue;
    for (std::size_t index = 0; index < std::min(names.size(), static_cast<std::size_t>((*request)->cards)); ++index) {
      const auto group = groups.find(names[index]);
      group != groups.end() ? enterFraction(builder, pod, **request, group->second)
                            : reportAssignment(builder, *pod, AssignmentError::UnknownCard,
                                               "no pod there reserves a card for the group " + names[index], nullptr);
    }
  }
  for (const auto& [name, group] : groups) {
    if (group.card != nullptr) group.card->heldInDoubt = group.inDoubt;
    if (group.card == nullptr && !group.inDoubt && roundShare(1 - group.held) > 0)
      builder.offer(
          {Scheme::Kai, "", builder.modelOf("nvidia"), roundShare(1 - group.held), 1, memoryOf(builder, nullptr)});
  }
}

// It divides the device plugin's whole cards, and hands those out too.
bool serves(const GpuRequest& request, std::string_view /*resource*/) {
  return request.scheme == Scheme::Kai || (request.scheme == Scheme::Whole && request.resource == kNvidiaGpu);
}

}  // namespace
}  // namespace kai

std::vector<std::string> kaiGroupsOf(const Pod& pod) {
  Names groups;
  for (const auto& [key, value] : pod.devices->labels) {
    if (cut(key, "/").first == kai::kGroupLabel) groups.emplace(key == kai::kGroupLabel ? value : cut(key, "/").second);
  }
  return {groups.begin(), groups.end()};
}

bool isKaiReservationNamespace(std::string_view name) {
  return name == "kai-resource-reservation" || name == "runai-reservation";
}

// The namespace keeps tenants from passing their own pods off as reservations.
bool isKaiReservation(const Pod& pod) {
  return isKaiReservationNamespace(pod.namespaceName) && !pod.request[kNvidiaGpu].isZero() && !kaiGroupsOf(pod).empty();
}

SchemeDefinition kaiScheme() {
  return {.scheme = Scheme::Kai,
          .scheduler = "kai-scheduler",
          .podKeys = {"gpu-fraction", "gpu-memory", "runai-gpu-group", "run.ai/reserve_for_gpu_index"},
          .registerCards = kai::registerCards,
          .enterHolders = kai::enterHolders,
          .addRequests = kai::addRequests,
          .serves = kai::serves};
}

}  // namespace gpumuster::ledger
