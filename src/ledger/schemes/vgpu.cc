#include "ledger/schemes/vgpu.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "gpus/mig.h"
#include "gpus/naming.h"
#include "gpus/resources.h"
#include "ledger/finding_codes.h"

namespace gpumuster::ledger {
namespace {

constexpr std::size_t kMaxQuotedBytes = 60;
constexpr std::size_t kMaxListed = 1024;

std::string evidenceOf(std::string_view key, std::string_view value) {
  return fmt::format("{}: {}", key, value.substr(0, kMaxReportText));
}

bool isCardId(std::string_view id) {
  constexpr std::size_t kMaxIdBytes = 128;
  return !id.empty() && id.size() <= kMaxIdBytes && id.front() != '#' && id != "unknown" &&
         std::ranges::all_of(id, [](char c) { return c > ' ' && c < 127; });
}

Result<Record> readRecord(std::string_view text) {
  const auto fields = fieldsOf(text, ',');
  if (fields.size() < 4) return invalid("'{}' is not 'card,type,memory,cores'", printable(text, kMaxQuotedBytes));
  const auto [id, instance] = cut(fields[0], "[");
  if (!isCardId(id) || (contains(fields[0], "[") && !instance.ends_with(']')))
    return invalid("'{}' cannot name a card", printable(fields[0], kMaxQuotedBytes));
  Record record{std::string(id), std::string(trim(instance, "]"))};
  record.memoryUnits = TRY(readField(fields[2], "the memory", 0, INT64_MAX));
  record.cores = TRY(readField(fields[3], "the cores", 0, INT64_MAX));
  return record;
}

class AssignmentReader {
 public:
  AssignmentReader(NodeLedgerBuilder& builder, const Shared<Pod>& pod, const Assignment& assignment,
                   RecordFinisher finish)
      : builder_(builder), pod_(pod), assignment_(assignment), finish_(finish) {}

  // Gives how many of its records are sound.
  std::int64_t enterGroup(std::size_t index) {
    const auto [text, container] = assignment_.groups[index];
    Holder holder{.group = index};
    if (container != nullptr) holder = {.container = container->name, .role = container->role, .group = index};
    std::int64_t sound = 0;
    std::size_t position = 0;
    for (const std::string_view part : split(text, ":")) {
      if (++records_ == kMaxRecords + 1)
        fail(AssignmentError::Malformed, fmt::format("it has more than {} records", kMaxRecords));
      if (records_ > kMaxRecords) break;
      const auto record = readRecord(part);
      if (record ? enter(*record, position, holder) : fail(AssignmentError::Malformed, record.error().message)) ++sound;
      ++position;
    }
    return sound;
  }

 private:
  bool fail(AssignmentError error, const std::string& detail) {
    reportAssignment(builder_, *pod_, error, detail, assignment_.annotation);
    return false;
  }

  // The scheduler goes by the annotation, and so does the ledger.
  void checkAgainstRequest(const Record& record, const Holder& holder) {
    const auto request = std::ranges::find(assignment_.requests, holder.container, &GpuRequest::container);
    if (!asksForDevices_) {
      fail(AssignmentError::Mismatch, "it requests no GPU");
    } else if (request != assignment_.requests.end() && record.memoryUnits < request->memoryUnits) {
      fail(AssignmentError::Mismatch,
           fmt::format("it requests {} memory, and is charged {}", request->memoryUnits, record.memoryUnits));
    }
  }

  bool enter(const Record& record, std::size_t position, Holder holder) {
    CardAccount* account = builder_.find(record.id);
    if (account == nullptr || account->registration(assignment_.scheme) == nullptr)
      return fail(AssignmentError::UnknownCard, fmt::format("{} is not registered there", record.id));
    Registration& card = *std::ranges::find(account->registrations, assignment_.scheme, &Registration::scheme);
    const std::int64_t units = card.memoryBytes / card.unitBytes;
    if (record.memoryUnits > units || record.cores > card.cores) {
      return fail(AssignmentError::ExceedsCard,
                  fmt::format("{} memory and {} cores of {}, which has {} and {}", record.memoryUnits, record.cores,
                              record.id, units, card.cores));
    }
    holder.memoryBytes = record.memoryUnits * card.unitBytes;
    holder.cores = record.cores;
    const auto instance = finish_(record, position, card, holder);
    if (!instance) return fail(AssignmentError::Malformed, instance.error().message);
    holder.share =
        std::min(static_cast<double>(holder.memoryBytes.value_or(0)) / static_cast<double>(card.memoryBytes), 1.0);
    if (const auto profile = MigProfile::parse(holder.migProfile)) holder.share = profile->shareOf(card.type);
    if (holder.role == ContainerRole::Init && pod_->devices->initialized) return true;

    std::vector<Holder>& together = holdersByCard_[account];
    together.push_back(holder);
    if (const Charge peak = peakOf(together);
        together.size() > 1 && (peak.share > 1 + kTolerance || peak.cores > static_cast<double>(card.cores))) {
      together.pop_back();
      return fail(AssignmentError::ExceedsCard,
                  fmt::format("its containers together claim more than all of {}", record.id));
    }
    if (*instance && holder.role != ContainerRole::Init) {
      if (!card.layout.admits(**instance))
        fail(AssignmentError::Conflict, fmt::format("its MIG instance on {} overlaps another pod's", record.id));
      card.layout = {card.layout.geometry.value_or((*instance)->geometry), card.layout.taken | (*instance)->places};
    }
    checkAgainstRequest(record, holder);
    builder_.hold(*account, {pod_, nullptr, assignment_.scheme, {std::move(holder)}});
    return true;
  }

  NodeLedgerBuilder& builder_;
  const Shared<Pod>& pod_;
  const Assignment& assignment_;
  RecordFinisher finish_;
  const bool asksForDevices_ = std::ranges::any_of(
      pod_->devices->containers, [](const PodContainer& one) { return one.resources != Resources(); });
  std::size_t records_ = 0;
  std::map<const CardAccount*, std::vector<Holder>> holdersByCard_;
};

}  // namespace

std::vector<std::string_view> fieldsOf(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    fields.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  fields.push_back(trim(text));
  return fields;
}

Result<std::int64_t> readField(std::string_view text, const char* what, std::int64_t least, std::int64_t most) {
  const auto number = parseInteger(text);
  if (number && *number >= least && *number <= most) return *number;
  return invalid("{} must be a whole number from {}{}, not '{}'", what, least,
                 most == INT64_MAX ? "" : fmt::format(" to {}", most), printable(text, kMaxQuotedBytes));
}

void reportRegistration(NodeLedgerBuilder& builder, std::string_view key, const Error& error) {
  builder.report(kRegistrationMalformed.finding(
      {.summary = fmt::format("a card in the node's annotation {} is left out: {}", key, error.message),
       .evidence = {evidenceOf(key, labelValue(builder.node().annotations, key))},
       .action = "restart the device plugin there, which writes it anew"}));
}

bool isOfferedOtherwise(const NodeState& state, std::string_view vendor, std::string_view except) {
  const auto isVendors = [&](const auto& entry) {
    return !entry.second.isZero() && entry.first != except && vendorOfResource(entry.first) == vendor;
  };
  return std::ranges::any_of(state.node->allocatable, isVendors) ||
         std::ranges::any_of(state.slices,
                             [&](const auto& slice) { return vendorOfDriver(slice->driver()) == vendor; });
}

bool isAssigned(const NodeLedgerBuilder& builder, const std::vector<std::string_view>& keys, std::string_view card) {
  return std::ranges::any_of(builder.pods(), [&](const auto& pod) {
    const auto* annotation = firstOf(pod->devices->annotations, keys);
    return annotation != nullptr && contains(annotation->second, card);
  });
}

void reportLeftOver(NodeLedgerBuilder& builder, std::string_view key, const std::string& evidence) {
  builder.report(kRegistrationLeftOver.finding(
      {.summary = fmt::format("the annotation {} is left over from a device plugin that has gone", key),
       .evidence = {evidence, evidenceOf(key, labelValue(builder.node().annotations, key))},
       .action = fmt::format("kubectl annotate node {} {}-", builder.node().name, key)}));
}

void noteIfWithdrawn(const Node& node, Registration& registration, CardAccount& account) {
  const bool isAdvertised = node.allocatable.find(registration.resource) != Quantity();
  if (registration.healthy && isAdvertised && !registration.isLeftOver) return;
  account.withdrawn = registration.isLeftOver ? "held through a device plugin that has gone"
                      : registration.healthy  ? fmt::format("the kubelet offers no {}", registration.resource)
                                              : "registered as unhealthy or cordoned";
  registration.healthy = false;
}

void enterRegistration(NodeLedgerBuilder& builder, const std::string& vendor, std::string_view key,
                       Result<Registration> registration,
                       FunctionRef<std::optional<std::int64_t>(const Registration&)> memoryBytes) {
  if (!registration) return reportRegistration(builder, key, registration.error());
  if (!isCardId(registration->id))
    return reportRegistration(builder, key,
                              invalid("'{}' cannot name a card", printable(registration->id, kMaxQuotedBytes)));
  const CardAccount* known = builder.find(registration->id);
  if (known == nullptr && builder.cards().size() >= kMaxRegisteredCards)
    return reportRegistration(builder, key, invalid("the node has more than {} cards", kMaxRegisteredCards));
  if (known != nullptr && known->registration(registration->scheme) != nullptr)
    return reportRegistration(builder, key, invalid("{} is listed twice", registration->id));
  registration->type = printable(registration->type, kMaxReportText);
  CardAccount& account =
      builder.recognize({vendor, registration->id, "", productOf(registration->type), memoryBytes(*registration)});
  if (!account.scheme) account.scheme = registration->scheme;
  noteIfWithdrawn(builder.node(), *registration, account);
  if (!account.card.migEnabled && registration->mode == "mig") account.card.migEnabled = true;
  account.registrations.push_back(std::move(*registration));
}

std::string productOf(std::string_view type) {
  return std::string(type.starts_with("NVIDIA-") ? cut(type, "-").second : type);
}

std::vector<Partition> partitionsOf(const std::vector<MigGeometry>& geometries) {
  std::vector<Partition> partitions;
  for (std::size_t index = 0; index < geometries.size(); ++index) {
    std::uint64_t place = 1;
    for (const auto& [profile, mebibytes] : geometries[index].instances)
      partitions.push_back({profile, mebibytes * kMebibyte, index, std::exchange(place, place << 1)});
  }
  return partitions;
}

std::int64_t memoryFactorOf(const Card* card, const Node& node, std::string_view type, std::int64_t units,
                            std::int64_t configured) {
  const bool isMeasured = card != nullptr && card->evidence == Evidence::Report && card->memoryBytes;
  const bool isLabelled =
      !type.empty() && modelName(type) == modelName(labelValue(node.labels, "nvidia.com/gpu.product"));
  const std::int64_t mebibytes = isMeasured ? card->memoryBytes.value_or(0) / kMebibyte
                                 : isLabelled
                                     ? parseInteger(labelValue(node.labels, "nvidia.com/gpu.memory")).value_or(0)
                                     : 0;
  const std::int64_t factor = mebibytes / units;
  const bool explains =
      factor >= 1 && factor <= kMaxMemoryFactor && mebibytes / factor == units && mebibytes / configured != units;
  return explains ? factor : configured;
}

void reportAssignment(NodeLedgerBuilder& builder, const Pod& pod, AssignmentError error, const std::string& detail,
                      const Labels::value_type* evidence) {
  struct Wording {
    const FindingCode* code;
    const char* what;
  };
  static constexpr auto kWordings =
      std::to_array<Wording>({{&kAssignmentMalformed, "has a malformed GPU annotation"},
                              {&kAssignmentUnknownCard, "names a card that its node lacks"},
                              {&kAssignmentExceedsCard, "claims more than its card has"},
                              {&kAssignmentMissing, "is bound with no card assigned"},
                              {&kAssignmentConflict, "claims what another has"},
                              {&kAssignmentMismatch, "has an assignment that differs from its request"}});
  const Wording& wording = kWordings.at(static_cast<std::size_t>(error));
  const std::string name = objectKey(pod.namespaceName, pod.name);
  Finding finding{
      .summary = fmt::format("{} {}: {}", name, wording.what, detail),
      .action =
          error == AssignmentError::Missing
              ? "recreate the pod with the sharing scheduler's schedulerName, and without a nodeName"
              : "find out who wrote the annotation, and recreate the pod so that the scheduler assigns its cards"};
  if (evidence != nullptr) finding.evidence.push_back(evidenceOf(evidence->first, evidence->second));
  builder.report(wording.code->finding(std::move(finding)), &pod);
}

void holdRequestUnplaced(NodeLedgerBuilder& builder, const Shared<Pod>& pod, Scheme scheme, const std::string& vendor,
                         const GpuRequest& request, std::int64_t count) {
  // A container cannot have a card twice.
  Holder holder{request.container, request.role,
                std::min(count, std::max<std::int64_t>(std::ssize(builder.cards()), 1))};
  const Registration* largest = nullptr;
  for (const CardAccount& account : builder.cards()) {
    const Registration* one = account.registration(scheme);
    if (one != nullptr && (largest == nullptr || one->memoryBytes > largest->memoryBytes)) largest = one;
  }
  if (largest != nullptr) {
    holder.memoryBytes = std::min(request.bytesOn(largest->memoryBytes, largest->unitBytes), largest->memoryBytes);
    holder.share = static_cast<double>(holder.memoryBytes.value_or(0)) / static_cast<double>(largest->memoryBytes);
  } else if (request.memoryUnits > 0) {
    holder.memoryBytes = std::min(request.bytesOn(0, request.unitBytes), kMaxCardBytes);
  }
  if (scheme != Scheme::VolcanoGpushare || request.cores > 0) holder.cores = request.cores;
  builder.holdUnplaced(vendor, {pod, nullptr, scheme, {std::move(holder)}});
}

void enterAssignment(NodeLedgerBuilder& builder, const Shared<Pod>& pod, const Assignment& assignment,
                     RecordFinisher finish) {
  AssignmentReader reader(builder, pod, assignment, finish);
  std::map<std::string_view, std::int64_t> soundByContainer;
  for (std::size_t index = 0; index < assignment.groups.size(); ++index) {
    const PodContainer* container = assignment.groups[index].second;
    soundByContainer[container != nullptr ? container->name.str() : std::string_view()] += reader.enterGroup(index);
  }
  const bool isEmpty =
      std::ranges::all_of(assignment.groups, [](const auto& group) { return trim(group.first, ":").empty(); });
  std::int64_t& nameless = soundByContainer[""];
  for (const GpuRequest& request : assignment.requests) {
    // Older schedulers assign nothing to init containers.
    if (request.role != ContainerRole::App) continue;
    std::int64_t missing = request.cards - soundByContainer[request.container];
    const std::int64_t covered = std::clamp<std::int64_t>(missing, 0, nameless);
    nameless -= covered;
    if ((missing -= covered) <= 0) continue;
    if (isEmpty)
      reportAssignment(builder, *pod, AssignmentError::Missing,
                       fmt::format("it asks {} for {}", schemeName(assignment.scheme), request.text()),
                       assignment.annotation);
    holdRequestUnplaced(builder, pod, assignment.scheme, assignment.vendor, request, missing);
  }
}

Shared<CardFilter> filterOf(const Labels& annotations, std::string_view idsKey, std::string_view notIdsKey,
                            std::string_view modeKey) {
  std::size_t hash = 0;
  const auto list = [&](std::string_view key, bool ignoresCase) {
    Names items;
    const auto written = split(labelValue(annotations, key), ",");
    for (const auto item : std::span(written).first(std::min(written.size(), kMaxListed)))
      items.insert(ignoresCase ? lowerCase(item) : std::string(item));
    for (const std::string& item : items) hash = hashOf(hash, key, item);
    return items;
  };
  CardFilter filter{list(idsKey, false), list(notIdsKey, false), list("nvidia.com/use-gputype", true),
                    list("nvidia.com/nouse-gputype", true), std::string(labelValue(annotations, modeKey))};
  hash = hashOf(hash, filter.mode);
  return filter == CardFilter() ? nullptr : intern(std::move(filter), hash);
}

}  // namespace gpumuster::ledger
