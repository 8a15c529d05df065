#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/backoff.h"
#include "kube/lister.h"

namespace gpumuster::kube {

/// Receives what Watchers learn, on their threads.
class ObjectSink {
 public:
  virtual ~ObjectSink() = default;
  /// A complete list: whatever it lacks no longer exists.
  virtual void replace(ObjectKind kind, const std::vector<Object>& objects) = 0;
  virtual void put(const Object& object) = 0;
  virtual void erase(ObjectKind kind, const std::string& key) = 0;
  /// The object, or an equal one that the sink holds, so that a new list takes no memory for what has not changed.
  [[nodiscard]] virtual Object reuse(Object object) const { return object; }
  /// The server has just shown that what was delivered is current.
  virtual void confirm(ObjectKind kind) = 0;
  /// What was delivered stays the last known. The watcher will try again.
  virtual void fail(ObjectKind kind, const Error& error) = 0;
};

/// Keeps a sink equal to a collection: list, then watch from the list's version, and recover from whatever happens.
///
/// One watch follows another only while the server has been heard from without a break. After any other end it lists
/// again, because a server that was restored from a backup can have used the same versions for other changes.
class Watcher {
 public:
  /// No watch lasts longer than `longestWatch`. Silence is normal on a watch, and an event may be read long after it
  /// was sent. Only a punctual end proves that the sink has kept up, so a healthy one is confirmed that often.
  Watcher(Api& api, const Clock& clock, const Collection& collection, ObjectSink& sink, Duration longestWatch,
          std::uint64_t seed);

  /// Lists, checks or watches once, and returns how long to wait before the next step.
  Duration step(const std::stop_token& stop);

 private:
  enum class State : std::uint8_t {
    /// How a bulky collection is listed, unless that has just failed.
    ListingFromCache,
    Listing,
    Watching,
    /// A short watch after a list that took too long to count as current.
    CatchingUp,
    /// For a version that has long stood still: that the server has not gone back in time.
    Checking,
    /// After a failure: short watches until one works, so that a server in trouble is not asked for a list.
    Probing,
  };

  /// By both clocks, since only the wall clock runs while a machine is suspended.
  struct Moment {
    Instant steady;
    WallTime wall;

    [[nodiscard]] Moment after(Duration duration) const { return {steady + duration, wall + duration}; }
    [[nodiscard]] Duration distanceTo(const Moment& other) const {
      return std::max(std::chrono::abs(steady - other.steady), std::chrono::abs(wall - other.wall));
    }
  };

  [[nodiscard]] bool isListing() const { return state_ == State::ListingFromCache || state_ == State::Listing; }
  void relist() { state_ = collection_.isBulky ? State::ListingFromCache : State::Listing; }
  [[nodiscard]] Moment now() const { return {clock_.now(), clock_.wallTime()}; }
  void recoverFrom(const Error& error);
  void advanceTo(const std::string& version);
  Result<> list(const std::stop_token& stop);
  Result<> check(const std::stop_token& stop);
  Result<> watch(const std::stop_token& stop);
  Result<> apply(std::string_view type, std::string_view object);

  Api& api_;
  const Clock& clock_;
  Collection collection_;
  ObjectSink& sink_;
  Duration longestWatch_;
  Lister lister_;
  Backoff backoff_;
  Jitter jitter_;
  State state_ = State::Listing;
  std::string version_;
  /// When that last changed, or was checked.
  Instant versionCheckedAt_;
  /// When the current request began.
  Moment asked_;
  /// When that for the first page of the latest list did.
  Moment listAsked_;
  std::optional<Instant> repeatListAt_;
  /// A time at which the server surely answered. An answer can be read long after it was sent.
  Moment heard_;
};

}  // namespace gpumuster::kube
