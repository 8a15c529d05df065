#pragma once

#include <optional>

#include "kube/api.h"
#include "scheduler.h"
#include "store.h"

namespace gpumuster::simulation {

/// What a request's path says.
struct Target {
  /// Null for a resource that is not stored: Events, and CRDs that are not installed.
  std::optional<ObjectKind> kind;
  std::string plural;
  std::string namespaceName;
  std::string name;
  std::string subresource;
  Labels query;

  static Target of(std::string_view path);
  /// Whether the selectors take the object, which may be null.
  [[nodiscard]] bool selects(const Shared<Stored>& stored) const;
  [[nodiscard]] std::uint64_t number(std::string_view parameter) const;
};

/// The rules of the Kubernetes API, as far as gpumuster uses them, without any fault or delay.
class ApiServer {
 public:
  ApiServer(Store& store, const Scheduler& scheduler) : store_(store), scheduler_(scheduler) {}

  /// Anything but a list or a watch.
  Result<std::string> answer(const Target& target, const kube::Call& call);
  /// A page has at most `pageSize` objects. A list from the cache is up to `cacheLag` versions old.
  [[nodiscard]] Result<std::string> list(const Target& target, std::size_t pageSize, std::uint64_t cacheLag) const;
  /// The events after `version`, which it moves on.
  [[nodiscard]] std::string events(const Target& target, std::uint64_t& version) const;

  /// Ends every connection, and makes continue tokens expire.
  void restart();
  [[nodiscard]] std::uint64_t restarts() const { return restarts_; }

  bool isDown = false;
  /// True while it changes the store.
  bool isAnswering = false;

 private:
  Result<std::string> evict(const Target& target, const kube::Call& call);
  Result<std::string> write(ObjectKind kind, const Target& target, const kube::Call& call);

  Store& store_;
  const Scheduler& scheduler_;
  std::uint64_t restarts_ = 0;
};

Error refusal(int code);

}  // namespace gpumuster::simulation
