#include "kube/protobuf/schema.h"

#include <array>

#include "model/objects.h"

namespace gpumuster::kube::protobuf {
namespace {

using Type = Field::Type;

constexpr Field message(std::uint32_t number, std::string_view name, Schema members, Type type = Type::Message) {
  return {number, name, type, false, members.data(), members.size()};
}
constexpr Field messages(std::uint32_t number, std::string_view name, Schema members) {
  return {number, name, Type::Message, true, members.data(), members.size()};
}
constexpr Field texts(std::uint32_t number, std::string_view name) { return {number, name, Type::Text, true}; }

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

// Where a pod may go.
constexpr auto kRequirement = std::to_array<Field>({{1, "key"}, {2, "operator"}, texts(3, "values")});
constexpr auto kLabelSelector =
    std::to_array<Field>({{1, "matchLabels", Type::TextMap}, messages(2, "matchExpressions", kRequirement)});
constexpr std::array kNodeTerm{messages(1, "matchExpressions", kRequirement), messages(2, "matchFields", kRequirement)};
constexpr std::array kNodeSelector{messages(1, "nodeSelectorTerms", kNodeTerm)};
constexpr auto kNodePreference =
    std::to_array<Field>({{1, "weight", Type::Integer}, message(2, "preference", kNodeTerm)});
constexpr std::array kNodeAffinity{message(1, kRequired, kNodeSelector), messages(2, kPreferred, kNodePreference)};
constexpr auto kPodTerm = std::to_array<Field>({message(1, "labelSelector", kLabelSelector),
                                                texts(2, "namespaces"),
                                                {3, "topologyKey"},
                                                message(4, "namespaceSelector", kLabelSelector),
                                                texts(5, "matchLabelKeys"),
                                                texts(6, "mismatchLabelKeys")});
constexpr auto kPodPreference =
    std::to_array<Field>({{1, "weight", Type::Integer}, message(2, "podAffinityTerm", kPodTerm)});
constexpr std::array kPodAffinity{messages(1, kRequired, kPodTerm), messages(2, kPreferred, kPodPreference)};
constexpr std::array kAffinity{message(1, "nodeAffinity", kNodeAffinity), message(2, "podAffinity", kPodAffinity),
                               message(3, "podAntiAffinity", kPodAffinity)};
constexpr auto kToleration = std::to_array<Field>(
    {{1, "key"}, {2, "operator"}, {3, "value"}, {4, "effect"}, {5, "tolerationSeconds", Type::Integer}});
constexpr auto kSpread = std::to_array<Field>({{1, "maxSkew", Type::Integer},
                                               {2, "topologyKey"},
                                               {3, "whenUnsatisfiable"},
                                               message(4, "labelSelector", kLabelSelector),
                                               {5, "minDomains", Type::Integer},
                                               {6, "nodeAffinityPolicy"},
                                               {7, "nodeTaintsPolicy"},
                                               texts(8, "matchLabelKeys")});

// What it asks for.
constexpr auto kName = std::to_array<Field>({{1, "name"}});
constexpr auto kClaimUse = std::to_array<Field>({{1, "name"}, {2, "request"}});
constexpr auto kResources = std::to_array<Field>(
    {{1, "limits", Type::QuantityMap}, {2, "requests", Type::QuantityMap}, messages(3, "claims", kClaimUse)});
constexpr auto kPort = std::to_array<Field>({{2, "hostPort", Type::Integer}});
constexpr auto kContainer = std::to_array<Field>(
    {{1, "name"}, messages(6, "ports", kPort), message(8, "resources", kResources), {24, "restartPolicy"}});
constexpr auto kEmptyDir = std::to_array<Field>({{1, "medium"}, {2, "sizeLimit", Type::Quantity}});
constexpr auto kVolumeClaim = std::to_array<Field>({{1, "claimName"}});
constexpr std::array kVolumeSource{message(2, "emptyDir", kEmptyDir),
                                   message(10, "persistentVolumeClaim", kVolumeClaim)};
constexpr std::array kVolume{message(2, "", kVolumeSource, Type::Inline)};
constexpr auto kClaim = std::to_array<Field>({{1, "name"}, {3, "resourceClaimName"}, {4, "resourceClaimTemplateName"}});
constexpr auto kGroup = std::to_array<Field>({{1, "podGroupName"}});
constexpr auto kPodSpec = std::to_array<Field>({
    messages(1, "volumes", kVolume),
    messages(20, "initContainers", kContainer),
    messages(2, "containers", kContainer),
    {7, "nodeSelector", Type::TextMap},
    {10, "nodeName"},
    {11, "hostNetwork", Type::Flag},
    message(18, "affinity", kAffinity),
    {19, "schedulerName"},
    messages(22, "tolerations", kToleration),
    {24, "priorityClassName"},
    {25, "priority", Type::Integer},
    {29, "runtimeClassName"},
    {32, "overhead", Type::QuantityMap},
    messages(33, "topologySpreadConstraints", kSpread),
    messages(38, "schedulingGates", kName),
    messages(39, "resourceClaims", kClaim),
    message(40, "resources", kResources),
    message(42, "workloadRef", kName),
    message(43, "schedulingGroup", kGroup),
});

// How it fares.
constexpr auto kCondition = std::to_array<Field>({{1, "type"}, {2, "status"}, {5, "reason"}, {6, "message"}});
constexpr auto kWaiting = std::to_array<Field>({{1, "reason"}, {2, "message"}});
constexpr auto kTerminated = std::to_array<Field>({{1, "exitCode", Type::Integer}, {3, "reason"}});
constexpr std::array kState{message(1, "waiting", kWaiting), message(3, "terminated", kTerminated)};
constexpr auto kContainerStatus = std::to_array<Field>({{1, "name"},
                                                        message(2, "state", kState),
                                                        {8, "containerID"},
                                                        {10, "allocatedResources", Type::QuantityMap},
                                                        message(11, "resources", kResources)});
constexpr auto kClaimStatus = std::to_array<Field>({{1, "name"}, {2, "resourceClaimName"}});
constexpr auto kMapping = std::to_array<Field>({{1, "containerName"}, {2, "resourceName"}, {3, "requestName"}});
constexpr auto kExtendedClaim =
    std::to_array<Field>({messages(1, "requestMappings", kMapping), {2, "resourceClaimName"}});
constexpr auto kPodStatus = std::to_array<Field>({
    {1, "phase"},
    messages(2, "conditions", kCondition),
    {3, "message"},
    {4, "reason"},
    {11, "nominatedNodeName"},
    {7, "startTime", Type::Time},
    messages(10, "initContainerStatuses", kContainerStatus),
    messages(8, "containerStatuses", kContainerStatus),
    messages(15, "resourceClaimStatuses", kClaimStatus),
    message(18, "extendedResourceClaimStatus", kExtendedClaim),
});

constexpr auto kOwner =
    std::to_array<Field>({{5, "apiVersion"}, {1, "kind"}, {3, "name"}, {6, "controller", Type::Flag}});
constexpr auto kManagedFields = std::to_array<Field>({{1, "manager"}, {7, "fieldsV1", Type::Json}});
constexpr auto kMetadata = std::to_array<Field>({
    {1, "name"},
    {3, "namespace"},
    {5, "uid"},
    {6, "resourceVersion"},
    {8, "creationTimestamp", Type::Time},
    {9, "deletionTimestamp", Type::Time},
    {11, "labels", Type::TextMap},
    {12, "annotations", Type::TextMap},
    messages(13, "ownerReferences", kOwner),
    messages(17, "managedFields", kManagedFields),
});
// Who has written a pod's fields is half of its size, and of no use here.
constexpr std::array kPod{message(1, "metadata", Schema(kMetadata).first(kMetadata.size() - 1)),
                          message(2, "spec", kPodSpec), message(3, "status", kPodStatus)};

constexpr auto kTaint = std::to_array<Field>({{1, "key"}, {2, "value"}, {3, "effect"}, {4, "timeAdded", Type::Time}});
constexpr auto kNodeSpec = std::to_array<Field>({{4, "unschedulable", Type::Flag}, messages(5, "taints", kTaint)});
constexpr auto kNodeStatus = std::to_array<Field>(
    {{1, "capacity", Type::QuantityMap}, {2, "allocatable", Type::QuantityMap}, messages(4, "conditions", kCondition)});
constexpr std::array kNode{message(1, "metadata", kMetadata), message(2, "spec", kNodeSpec),
                           message(3, "status", kNodeStatus)};

constexpr auto kListMetadata =
    std::to_array<Field>({{2, "resourceVersion"}, {3, "continue"}, {4, "remainingItemCount", Type::Integer}});
constexpr std::array kList{message(1, "metadata", kListMetadata)};

constexpr auto kCause = std::to_array<Field>({{1, "reason"}});
constexpr auto kDetails =
    std::to_array<Field>({messages(4, "causes", kCause), {5, "retryAfterSeconds", Type::Integer}});
constexpr auto kStatus =
    std::to_array<Field>({{3, "message"}, message(5, "details", kDetails), {6, "code", Type::Integer}});

}  // namespace

Schema schemaOf(ObjectKind kind) {
  if (kind == kindOf<Pod>()) return kPod;
  return kind == kindOf<Node>() ? Schema(kNode) : Schema();
}

Schema listSchema() { return kList; }
Schema statusSchema() { return kStatus; }

}  // namespace gpumuster::kube::protobuf
