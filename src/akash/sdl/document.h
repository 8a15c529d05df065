#pragma once

#include <map>
#include <string>
#include <vector>

#include "akash/sdl/reader.h"

// An SDL as it is written, read by one dialect. It points into the YAML, which must outlive it.
namespace gpumuster::sdl {

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

/// One item of an expose's `to`.
struct Target {
  const Node* at;
  std::string service;
  bool global = false;
  std::string ip;
};

struct ExposeEntry {
  const Node* at;
  /// What its targets share.
  Expose common;
  std::vector<Target> targets;
};

struct ServiceEntry {
  const Node* at;
  /// Without needs, count or exposes.
  Service service;
  std::vector<ExposeEntry> exposes;
};

struct Profile {
  /// Its `resources`.
  const Node* at;
  Needs needs;
  /// The volumes by the names under which a service can mount them.
  ByName<Volume> mountable;
  /// Only in TypeScript: "auto", a name, or empty.
  std::string interconnectGroup;
};

struct Placement {
  const Node* at;
  /// With its requirements, and nothing else.
  Group group;
  ByName<Price> prices;
};

/// deployment.SERVICE.PLACEMENT
struct Assignment {
  const Node* serviceAt;
  const Node* at;
  std::string profile;
  std::int64_t count = 0;

  [[nodiscard]] const std::string& service() const { return serviceAt->key; }
  [[nodiscard]] const std::string& placement() const { return at->key; }
};

struct Document {
  const Node* root;
  bool isVersion20 = false;
  ByName<const Node*> endpoints;
  ByName<ServiceEntry> services;
  ByName<Profile> profiles;
  ByName<Placement> placements;
  /// By service, then by placement.
  std::vector<Assignment> assignments;
};

/// These report the faults of each part; relations.h has those between parts.
Document readDocument(const Node& root, Reader& reader);
ServiceEntry readService(const Node& node, bool isVersion20, Reader& reader);
Profile readProfile(const Node& node, Reader& reader);
/// Fills in the GPUs of `profile`.
void readGpu(const Node& node, Profile& profile, Reader& reader);

/// Whether it is lower-case letters, digits and inner dashes, beginning with a letter.
bool isServiceName(std::string_view name);
/// Kubernetes' rule, for the part before the first '='.
bool hasValidEnvName(std::string_view assignment);

}  // namespace gpumuster::sdl
