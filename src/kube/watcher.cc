#include "kube/watcher.h"

#include <algorithm>

#include "base/log.h"
#include "kube/answers.h"
#include "kube/decode.h"
#include "net/url.h"

namespace gpumuster::kube {
namespace {

// A watch that ends sooner counts as a failure, or a server that closes them at once would make this loop spin.
constexpr Duration kShortestHealthyWatch = 500ms;
// No etcd is restored, and no API server started on it, in less.
constexpr Duration kQuickestRestore = 3s;
// A watch from a version that the server has not reached is silent, just as one of a quiet collection is.
constexpr Duration kLongestStandstill = 1min;
// A slow list may have been held up on its way from a server that was restored meanwhile, so it is repeated later.
// A large one is always slow, and repeating it would only burden the server.
constexpr Duration kSlowListRepeat = 1min;
constexpr std::size_t kLargestRepeatedList = 500;

// Versions are decimal integers of any length.
bool isOlder(const std::string& version, const std::string& other) {
  return version.size() != other.size() ? version.size() < other.size() : version < other;
}

}  // namespace

Watcher::Watcher(Api& api, const Clock& clock, const Collection& collection, ObjectSink& sink, Duration longestWatch,
                 std::uint64_t seed)
    : api_(api),
      clock_(clock),
      collection_(collection),
      sink_(sink),
      longestWatch_(std::max<Duration>(longestWatch, 1s)),
      lister_(api, collection, [&sink](Object& object, std::string_view) { object = sink.reuse(object); }),
      backoff_(200ms, std::min<Duration>(longestWatch_ / 2, 30s), seed),
      jitter_(seed + 1) {
  relist();
}

Duration Watcher::step(const std::stop_token& stop) {
  asked_ = now();
  const bool goesOn = !isListing() && state_ != State::Probing;
  if (goesOn && asked_.distanceTo(heard_) > kQuickestRestore) relist();
  if (state_ == State::Watching && repeatListAt_ && asked_.steady >= *repeatListAt_) relist();
  if (state_ == State::Watching && asked_.steady - versionCheckedAt_ > kLongestStandstill) state_ = State::Checking;
  const auto result = isListing() ? list(stop) : state_ == State::Checking ? check(stop) : watch(stop);
  if (result || stop.stop_requested()) return 0ms;

  const Error error = collection_.explain(result.error());
  recoverFrom(error);
  if (error.kind != ErrorKind::Expired) sink_.fail(collection_.kind, error);
  return backoff_.after(error);
}

void Watcher::recoverFrom(const Error& error) {
  if (isListing()) {
    // A server that is down says nothing about its cache, so the two ways take turns.
    if (error.kind != ErrorKind::Throttled) state_ == State::Listing ? relist() : void(state_ = State::Listing);
  } else if (error.kind == ErrorKind::Expired || error.kind == ErrorKind::NotFound) {
    relist();
  } else {
    state_ = State::Probing;
  }
}

void Watcher::advanceTo(const std::string& version) {
  if (std::exchange(version_, version) != version) versionCheckedAt_ = clock_.now();
}

Result<> Watcher::list(const std::stop_token& stop) {
  if (lister_.count() == 0) listAsked_ = asked_;
  if (state_ == State::ListingFromCache) {
    TRY(lister_.readCached(stop));
    state_ = State::Listing;
    // Either this replica's cache lags or the server was restored, and only a consistent list can tell.
    if (isOlder(lister_.version(), version_)) {
      lister_.take();
      return {};
    }
  } else if (!TRY(lister_.readPage(stop))) {
    return {};
  }
  collection_ = lister_.collection();
  version_ = lister_.version();
  const bool isDoubted = listAsked_.distanceTo(now()) > kQuickestRestore && lister_.count() <= kLargestRepeatedList;
  repeatListAt_ = isDoubted ? std::optional(clock_.now() + kSlowListRepeat) : std::nullopt;
  sink_.replace(collection_.kind, lister_.take());
  versionCheckedAt_ = clock_.now();
  heard_ = asked_.after(clock_.now() - asked_.steady);
  state_ = heard_.steady - asked_.steady > longestWatch_ ? State::CatchingUp : State::Watching;
  if (state_ == State::Watching) sink_.confirm(collection_.kind);
  return {};
}

Result<> Watcher::check(const std::stop_token& stop) {
  const std::string page = TRY(api_.call({.path = collection_.url("limit=1")}, stop));
  const Identity list = TRY(decodeIdentity(page).in("the API server's answer"));
  state_ = isOlder(list.resourceVersion, version_) ? State::Listing : State::Watching;
  versionCheckedAt_ = clock_.now();
  return {};
}

Result<> Watcher::watch(const std::stop_token& stop) {
  const Duration wanted = state_ == State::Watching ? jitter_.between(longestWatch_ * 3 / 4, longestWatch_) : 1s;
  const auto length = std::max(std::chrono::floor<std::chrono::seconds>(wanted), 1s);
  const Duration grace = std::clamp<Duration>(longestWatch_ / 4, 1s, 5s);

  // A partial last event is dropped with the splitter.
  const protobuf::Schema schema = protobuf::schemaOf(collection_.kind);
  EventSplitter splitter(schema, [&](const protobuf::Event& event) { return apply(event.type, event.object); });
  const std::string query = fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                                        net::percentEncode(version_), length.count());
  TRY(api_.call({.path = collection_.url(query),
                 .timeout = length + grace,
                 .receiver = [&](std::string_view piece) { return splitter.feed(piece); },
                 .acceptsProtobuf = !schema.empty()},
                stop));
  const Duration lasted = clock_.now() - asked_.steady;
  if (lasted < kShortestHealthyWatch) return unavailable("the API server ended a watch at once");
  if (state_ == State::Probing) {
    relist();
    return {};
  }
  // A server ends a watch early when it shuts down, or when its client cannot keep up.
  if (lasted + kShortestHealthyWatch < length) return Error{ErrorKind::Expired, "the watch ended early"};
  heard_ = asked_.after(length);
  if (splitter.finish() && now().distanceTo(heard_) <= kQuickestRestore) sink_.confirm(collection_.kind);
  backoff_.reset();
  state_ = State::Watching;
  return {};
}

Result<> Watcher::apply(std::string_view type, std::string_view object) {
  if (type == "ERROR") {
    // Resuming would only meet the same error again, unless it is a request to slow down.
    Error error = errorFromStatus(0, object);
    if (error.kind != ErrorKind::Throttled) error.kind = ErrorKind::Expired;
    return error;
  }
  const auto identity = decodeIdentity(object);
  if (type.empty() || !identity || identity->resourceVersion.empty())
    return Error{ErrorKind::Expired, "unreadable event"};

  if (type == "DELETED") {
    sink_.erase(collection_.kind, objectKey(identity->namespaceName, identity->name));
  } else if (type == "ADDED" || type == "MODIFIED") {
    if (const auto decoded = decodeObject(collection_.kind, object)) {
      sink_.put(*decoded);
    } else {
      log::warning("skipping {}", decoded.error().message);
    }
  }
  advanceTo(identity->resourceVersion);
  return {};
}

}  // namespace gpumuster::kube
