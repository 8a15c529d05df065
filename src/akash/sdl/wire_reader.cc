#include "akash/sdl/wire_reader.h"

#include <algorithm>
#include <array>
#include <set>

#include "akash/sdl/document.h"
#include "akash/sdl/relations.h"
#include "akash/sdl/scalars.h"
#include "base/base64.h"
#include "base/text.h"

namespace gpumuster::sdl {
namespace {

// Clients write sequence_number, sequenceNumber or SequenceNumber. `name` is in lower case, without underscores.
const Node& member(const Node& object, std::string_view name, std::string_view otherName = "-") {
  static const Node kAbsent;
  for (const Node& child : object.children) {
    std::string key = lowerCase(std::string_view(child.key).substr(0, 40));
    std::erase(key, '_');
    if (key == name || key == otherName) return child;
  }
  return kAbsent;
}

// The chain's queries wrap each group.
const Node& unwrapped(const Node& group) {
  return member(group, "groupspec").isNull() ? group : member(group, "groupspec");
}

bool hasServices(const Node& group) { return member(group, "services").kind == Node::Kind::Sequence; }

bool needsAgree(const Needs& a, const Needs& b) {
  return a.millicores == b.millicores && a.memoryBytes == b.memoryBytes && a.gpus == b.gpus &&
         std::ranges::is_permutation(a.gpuAttributes, b.gpuAttributes) &&
         std::ranges::is_permutation(a.volumes, b.volumes);
}

class WireReader {
 public:
  explicit WireReader(Reader& reader) : reader_(reader) {}

  Deployment readList(const Node& list) {
    const auto nodes = list.kind == Node::Kind::Sequence ? reader_.items(list) : std::vector{&list};
    Deployment deployment{.hasManifest =
                              std::ranges::any_of(nodes, [](const Node* node) { return hasServices(*node); })};
    std::set<std::string> names;
    for (const Node* node : nodes) {
      const Node& object = unwrapped(*node);
      if (!isObject(object)) continue;
      Group group{.name = reader_.text(require(object, "name"))};
      if (!names.insert(group.name).second)
        refuse(object, fmt::format("there are two groups called '{}'", group.name), "remove one");
      deployment.hasManifest ? readServices(require(object, "services"), group) : readOrder(object, group);
      deployment.groups.push_back(std::move(group));
    }
    if (nodes.empty()) refuse(list, "there are no groups", "give an SDL, or a manifest or groups as JSON");
    std::ranges::sort(deployment.groups, {}, &Group::name);
    return deployment;
  }

 private:
  void refuse(const Node& at, std::string message, std::string suggestion) {
    reader_.refuse(kBoth, at, std::move(message), std::move(suggestion));
  }

  bool isObject(const Node& node) {
    reader_.entries(node);
    return node.kind == Node::Kind::Mapping;
  }

  const Node& require(const Node& object, std::string_view name, std::string_view otherName = "-") {
    const Node& found = member(object, name, otherName);
    if (isObject(object) && found.isNull())
      refuse(object, fmt::format("'{}' is missing", name), "add it, or make the file again from its SDL");
    return found;
  }

  std::vector<const Node*> limited(const Node& list, std::size_t most) {
    auto items = reader_.items(list);
    if (items.size() <= most) return items;
    refuse(list, fmt::format("'{}' has more than {} items", list.key, most), "split the deployment");
    return {};
  }

  std::int64_t number(const Node& node, std::int64_t otherwise = 0) {
    Node bare = node;
    bare.quoted = false;
    return reader_.number(bare).value_or(otherwise);
  }

  // Protobuf holds the digits as bytes, which some clients write in base64, or as the object of a Uint8Array.
  std::int64_t amount(const Node& holder) {
    if (holder.isNull()) return 0;
    const Node& node = holder.kind == Node::Kind::Scalar ? holder : require(holder, "val");
    std::string digits = isDigits(node.text) ? node.text : base64Decode(node.text).value_or("");
    for (const Node& byte : node.children)
      digits += static_cast<char>(std::clamp<std::int64_t>(parseInteger(byte.text).value_or(0), 0, 127));
    const auto value = isDigits(digits) ? parseInteger(digits) : std::nullopt;
    if (!value && !node.isNull())
      refuse(node, "this amount must be a whole number from 0 to 2^63-1", "write millicores, bytes or cards in digits");
    return value.value_or(0);
  }

  Attributes attributes(const Node& owner) {
    constexpr std::size_t kMaxAttributes = 256;
    Attributes found;
    for (const Node* node : limited(member(owner, "attributes"), kMaxAttributes)) {
      found.push_back({reader_.text(require(*node, "key")), reader_.text(member(*node, "value"))});
    }
    return found;
  }

  Endpoint endpoint(const Node& node) {
    constexpr std::array kNames{"SHARED_HTTP", "RANDOM_PORT", "LEASED_IP"};
    const Node& kind = member(node, "kind");
    const std::int64_t index =
        isAmong(kNames, kind.text) ? std::ranges::find(kNames, kind.text) - kNames.begin() : number(kind);
    reader_.expectWithin(kBoth, kind, index, 0, 2);
    return {static_cast<Endpoint::Kind>(std::min<std::int64_t>(index, 2)), number(member(node, "sequencenumber"))};
  }

  Needs needs(const Node& node) {
    constexpr std::size_t kMaxVolumes = 64;
    const Node& cpu = require(node, "cpu");
    const Node& gpu = member(node, "gpu");
    Needs found{.id = number(member(node, "id")),
                .millicores = amount(require(cpu, "units")),
                .cpuAttributes = attributes(cpu),
                .memoryBytes = amount(require(require(node, "memory"), "size", "quantity")),
                .gpus = isObject(gpu) ? amount(member(gpu, "units")) : 0,
                .gpuAttributes = attributes(gpu)};
    for (const Node* volume : limited(member(node, "storage"), kMaxVolumes)) {
      const std::string name = reader_.text(member(*volume, "name"));
      found.volumes.push_back(
          {name.empty() ? "default" : name, amount(require(*volume, "size", "quantity")), attributes(*volume)});
    }
    for (const auto& attribute : found.gpuAttributes) {
      if (auto choice = GpuChoice::parse(attribute.key)) found.gpuChoices.push_back(std::move(*choice));
    }
    if (found.gpus > 0 && found.gpuChoices.empty()) {
      refuse(gpu, "GPUs are asked for, but of no vendor",
             R"(add the attribute {"key": "vendor/nvidia/model/*", "value": "true"})");
    }
    for (const Node* one : reader_.items(member(node, "endpoints"))) found.endpoints.push_back(endpoint(*one));
    return found;
  }

  HttpOptions httpOptions(const Node& node) {
    HttpOptions options;
    if (!isObject(node)) return options;
    options = {
        number(member(node, "maxbodysize")),    number(member(node, "readtimeout")),
        number(member(node, "sendtimeout")),    number(member(node, "nexttries")),
        number(member(node, "nexttimeout")),    reader_.texts(member(node, "nextcases")).value_or(options.nextCases),
        number(member(node, "proxybuffersize"))};
    const Node& proxy = member(node, "proxy");
    options.proxyBufferingDisabled = reader_.flag(member(proxy, "bufferingdisable"));
    for (const char* name : {"bufferSize", "buffersNumber", "buffersSize", "busyBuffersSize", "connectTimeout"}) {
      if (const std::int64_t value = number(member(proxy, lowerCase(name))); value != 0) options.proxy[name] = value;
    }
    return options;
  }

  Expose expose(const Node& node) {
    const Node& port = require(node, "port");
    const Node& proto = member(node, "proto");
    reader_.expectWithin(kBoth, port, number(port, 1), 1, 65535);
    reader_.expectOneOf(kBoth, proto, {"TCP", "UDP", "tcp", "udp", ""});
    return {number(port),
            number(member(node, "externalport")),
            lowerCase(proto.text) == "udp" ? "UDP" : "TCP",
            reader_.text(member(node, "service")),
            reader_.flag(member(node, "global")),
            reader_.texts(member(node, "hosts")),
            httpOptions(member(node, "httpoptions")),
            reader_.text(member(node, "ip")),
            number(member(node, "endpointsequencenumber"))};
  }

  Params params(const Node& node) {
    const Node& permissions = member(node, "permissions");
    Params found{{},
                 isObject(permissions),
                 reader_.texts(member(permissions, "read")),
                 reader_.text(member(member(node, "tee"), "type"))};
    for (const Node* mount : reader_.items(member(node, "storage"))) {
      found.mounts.push_back({reader_.text(require(*mount, "name")), reader_.text(member(*mount, "mount")),
                              reader_.flag(member(*mount, "readonly"))});
    }
    return found;
  }

  Service service(const Node& node) {
    const auto text = [&](const Node& object, std::string_view name) { return reader_.text(member(object, name)); };
    Service found{reader_.text(require(node, "name")),    reader_.text(require(node, "image")),
                  reader_.texts(member(node, "command")), reader_.texts(member(node, "args")),
                  reader_.texts(member(node, "env")),     needs(require(node, "resources")),
                  number(require(node, "count"))};
    if (!isServiceName(found.name) && !member(node, "name").isNull()) {
      refuse(member(node, "name"), "this cannot name a service",
             "use lower-case letters, digits and inner dashes, beginning with a letter");
    }
    for (const Node* one : reader_.items(member(node, "expose"))) found.exposes.push_back(expose(*one));
    sortExposes(found.exposes);
    if (isObject(member(node, "params"))) found.params = params(member(node, "params"));
    if (const Node& login = member(node, "credentials"); isObject(login)) {
      found.credentials = {text(login, "host"), text(login, "email"), text(login, "username"), text(login, "password")};
    }
    found.interconnectGroup = text(node, "interconnectgroup");
    return found;
  }

  bool admit(const Node& list) {
    total_ += list.children.size();
    if (total_ > kMaxAssignments)
      refuse(list, fmt::format("more than {} services are deployed", kMaxAssignments), "split the deployment");
    if (list.kind == Node::Kind::Sequence && list.children.empty())
      refuse(list, fmt::format("'{}' is empty", list.key), "remove the group");
    return total_ <= kMaxAssignments;
  }

  void readServices(const Node& list, Group& group) {
    if (!admit(list)) return;
    std::vector<std::pair<Service, const Node*>> services;
    std::int64_t lastId = 0;
    for (const Node* node : reader_.items(list)) {
      services.emplace_back(service(*node), node);
      lastId = std::max(lastId, services.back().first.needs.id);
    }
    const auto nameOf = [](const auto& entry) { return std::string_view(entry.first.name); };
    if (!std::ranges::is_sorted(services, {}, nameOf)) {
      reader_.warn(
          "refused-by-providers", list,
          "the services are not in the order of their names, as providers require; they are read in that order",
          "send the output of 'gpumuster sdl manifest', whose hash 'gpumuster sdl version' gives");
      std::ranges::stable_sort(services, {}, nameOf);
    }
    for (auto& [one, at] : services) {
      if (!group.services.empty() && group.services.back().name == one.name)
        refuse(*at, fmt::format("there are two services called '{}'", one.name), "remove one");
      // Manifests from before there were ids.
      if (one.needs.id == 0) one.needs.id = ++lastId;
      const auto unit = std::ranges::find(group.units, one.needs.id, [](const Unit& known) { return known.needs.id; });
      if (unit != group.units.end() && !needsAgree(unit->needs, one.needs)) {
        refuse(member(*at, "resources"),
               fmt::format("another service has the resource id {}, with other resources", one.needs.id),
               "give this one an id of its own");
      }
      addToUnit(one, std::nullopt, group.units);
      group.services.push_back(std::move(one));
    }
  }

  void readOrder(const Node& object, Group& group) {
    const Node& requirements = member(object, "requirements");
    group.attributes = attributes(requirements);
    group.signedByAll = reader_.texts(member(member(requirements, "signedby"), "allof"));
    group.signedByAny = reader_.texts(member(member(requirements, "signedby"), "anyof"));
    const Node& list = require(object, "resources");
    if (!admit(list)) return;
    std::set<std::int64_t> ids;
    for (const Node* node : reader_.items(list)) {
      Unit unit{needs(require(*node, "resource", "resources")), number(require(*node, "count"))};
      if (const Node& price = member(*node, "price"); isObject(price)) {
        const Node& written = require(price, "amount");
        const auto decimal = chainDecimal(reader_.text(written));
        if (!decimal && !written.isNull())
          refuse(written, "'amount' must be a number with at most 18 decimals", "write it like 1000 or 0.5");
        unit.price = {reader_.text(require(price, "denom")), decimal.value_or("")};
      }
      if (unit.needs.id != 0 && !ids.insert(unit.needs.id).second)
        refuse(*node, fmt::format("the resource id {} appears twice", unit.needs.id), "give each an id of its own");
      group.units.push_back(std::move(unit));
    }
    std::int64_t lastId = ids.empty() ? 0 : *ids.rbegin();
    for (auto& unit : group.units) unit.needs.id = unit.needs.id != 0 ? unit.needs.id : ++lastId;
    std::ranges::sort(group.units, {}, [](const Unit& unit) { return unit.needs.id; });
  }

  Reader& reader_;
  std::size_t total_ = 0;
};

// Empty if they agree.
std::string mismatch(const Group& manifest, const Group& order) {
  const auto idOf = [](const Unit& unit) { return unit.needs.id; };
  for (const auto& service : manifest.services) {
    const auto unit = std::ranges::find(order.units, service.needs.id, idOf);
    if (unit == order.units.end())
      return fmt::format("the service '{}' has the resource id {}, which the group lacks", service.name,
                         service.needs.id);
    if (!needsAgree(unit->needs, service.needs))
      return fmt::format("the service '{}' asks for other resources than the group's id {}", service.name,
                         service.needs.id);
  }
  for (const auto& unit : order.units) {
    const auto used = std::ranges::find(manifest.units, unit.needs.id, idOf);
    const std::int64_t count = used == manifest.units.end() ? 0 : used->count;
    if (count != unit.count)
      return fmt::format("the resource id {} has {} in the group, and {} in the manifest", unit.needs.id,
                         counted(unit.count, "replica"), count);
  }
  return "";
}

}  // namespace

bool isWireDocument(const Node& root) {
  if (root.kind == Node::Kind::Sequence) return true;
  if (!root["deployment"].isNull() && !root["profiles"].isNull()) return false;
  const auto isList = [&](const char* name) { return member(unwrapped(root), name).kind == Node::Kind::Sequence; };
  return std::ranges::any_of(std::array{"manifest", "groups", "groupspecs"}, isList) ||
         (!member(unwrapped(root), "name").isNull() && (isList("services") || isList("resources")));
}

Deployment readWireDocument(const Node& root, Reader& reader) {
  std::vector<std::pair<Deployment, const Node*>> lists;
  for (const char* name : {"manifest", "groups", "groupspecs"}) {
    if (const Node& list = member(root, name); !list.isNull())
      lists.emplace_back(WireReader(reader).readList(list), &list);
  }
  if (lists.empty()) return WireReader(reader).readList(root);
  if (lists.size() > 1 && lists[0].first.hasManifest && !lists.back().first.hasManifest) {
    joinGroups(lists[0].first, lists.back().first, *lists[0].second, reader);
  }
  return std::move(lists[0].first);
}

void joinGroups(Deployment& manifest, const Deployment& groups, const Node& at, Reader& reader) {
  const auto refuse = [&](const std::string& message) {
    reader.refuse(kBoth, at, message, "make the manifest and the groups from one SDL, with one parser");
  };
  for (const auto& order : groups.groups) {
    if (!std::ranges::binary_search(manifest.groups, order.name, {}, &Group::name))
      refuse(fmt::format("the manifest lacks the group '{}'", order.name));
  }
  for (auto& group : manifest.groups) {
    const auto order = std::ranges::find(groups.groups, group.name, &Group::name);
    const std::string problem = order == groups.groups.end() ? "it is not among the groups" : mismatch(group, *order);
    if (!problem.empty()) {
      refuse(fmt::format("in the group '{}', {}", group.name, problem));
      continue;
    }
    auto services = std::move(group.services);
    group = *order;
    group.services = std::move(services);
  }
}

}  // namespace gpumuster::sdl
