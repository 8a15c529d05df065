#include "kube/lister.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"
#include "base/loop.h"
#include "kube/answers.h"
#include "kube/decode.h"
#include "kube/discovery.h"
#include "net/url.h"

namespace gpumuster::kube {
namespace {

// The server is told to give up this much sooner, so that a slow list can be told from a silent server.
constexpr Duration kGrace = 5s;
constexpr Duration kPageTimeout = 30s;
// The server's own limit.
constexpr Duration kCachedListTimeout = 1min + kGrace;
constexpr int kGatewayTimeout = 504;
constexpr int kMostShrinkage = 100;

// Pages of 10 to 20 MB. For each page the server's cache walks all that is left of the list, so small ones cost more.
int pageSizeOf(ObjectKind kind) {
  if (kind == kindOf<Pod>()) return 5000;
  return kind == kindOf<NodeFeature>() ? 100 : 500;
}

Error notAList(const Collection& collection) {
  return unavailable(
      "the answer for {} is not a complete Kubernetes list; check the kubeconfig's 'server' and any proxy",
      collection.plural());
}

}  // namespace

bool isTimeout(const Error& error) { return error.kind != ErrorKind::Expired && error.httpStatus == kGatewayTimeout; }

Result<std::int64_t> Lister::fetch(const std::string& query, Duration timeout, const std::stop_token& stop) {
  Identity page;
  std::int64_t items = 0;
  ListSplitter splitter(
      schema_,
      [&](std::string_view item) -> Result<> {
        ++items;
        if (auto object = decodeObject(collection_.kind, item)) {
          if (tap_) tap_(*object, item);
          objects_.push_back(std::move(*object));
        } else {
          log::warning("skipping {}", object.error().message);
        }
        return {};
      },
      [&](std::string_view envelope) -> Result<> {
        page = TRY(decodeIdentity(envelope));
        return {};
      });

  bool isList = true;
  const auto receive = [&](std::string_view piece) {
    isList = splitter.feed(piece).has_value();
    return isList ? Result<>() : notAList(collection_);
  };
  const auto reply = api_.call({.path = collection_.url(fmt::format("{}&timeout={}s", query, (timeout - kGrace) / 1s)),
                                .timeout = timeout,
                                .receiver = receive,
                                .acceptsProtobuf = !schema_.empty()},
                               stop);
  // A server that has begun its answer can only break it off.
  const bool isCut = items > 0 && isList && !stop.stop_requested() && (!reply || !splitter.finish());
  if (isCut || (!reply && isTimeout(reply.error()))) {
    return Error{ErrorKind::Unavailable,
                 fmt::format("the API server {} the list of {}", isCut ? "broke off or timed out" : "timed out",
                             collection_.plural()),
                 reply ? 0s : reply.error().retryAfter, kGatewayTimeout};
  }
  if (!reply) return unlessNotInstalled(reply.error(), api_, collection_, stop);
  if (!splitter.finish() || page.resourceVersion.empty()) return notAList(collection_);
  continueToken_ = page.continueToken;
  version_ = page.resourceVersion;
  return items + std::clamp<std::int64_t>(page.remainingItems, 0, INT32_MAX);
}

void Lister::discard() {
  objects_.clear();
  continueToken_.clear();
}

Result<bool> Lister::readPage(const std::stop_token& stop) {
  std::string query = fmt::format("limit={}", pageSizeOf(collection_.kind) / shrinkage_);
  if (!continueToken_.empty()) query += "&continue=" + net::percentEncode(continueToken_);
  const std::size_t before = objects_.size();
  const auto fetched = fetch(query, kPageTimeout, stop);
  if (fetched && continueToken_.empty()) shrinkage_ = 1;
  if (fetched) return continueToken_.empty();
  if (Error error = fetched.error(); isTimeout(error) && shrinkage_ < kMostShrinkage) {
    objects_.resize(before);
    shrinkage_ *= 10;
    error.kind = ErrorKind::Throttled;
    return error.withAdvice("it is asked for smaller pages");
  }
  if (fetched.error().kind != ErrorKind::Throttled) discard();
  if (fetched.error().kind == ErrorKind::NotFound && collection_.tryNextVersion()) return readPage(stop);
  return collection_.explain(fetched.error());
}

Result<> Lister::readCached(const std::stop_token& stop) {
  // Versions cannot tell: with etcd before 3.4.31, the cache of a quiet collection never reaches the current one.
  // The server counts only lists without a selector.
  const auto stored = collection_.selector.empty() ? fetch("limit=1", kPageTimeout, stop) : Result<std::int64_t>(0);
  discard();
  if (!stored) return stored.error();
  auto cached = fetch("resourceVersion=0", kCachedListTimeout, stop);
  if (cached && !continueToken_.empty()) cached = notAList(collection_);
  if (cached && *cached < *stored) cached = Error{ErrorKind::Expired, "the API server's cache lags"};
  if (cached) return {};
  discard();
  return cached.error();
}

Result<std::vector<Object>> listNow(Api& api, const Collection& collection, const std::stop_token& stop,
                                    ObjectTap tap) {
  Lister lister(api, collection, std::move(tap));
  for (bool isComplete = false; !isComplete;) isComplete = TRY(lister.readPage(stop));
  return lister.take();
}

Result<Shared<Node>> readNodeNow(Api& api, const std::string& name, const std::stop_token& stop) {
  const std::vector<Object> found = TRY(listNow(api, Collection::named(kindOf<Node>(), name), stop));
  return found.empty() ? nullptr : found.front().as<Node>();
}

Result<std::vector<Object>> listAll(Api& api, const Collection& collection, FunctionRef<void(std::size_t)> onProgress,
                                    ObjectTap tap) {
  constexpr int kMaxRetries = 10;
  const auto fields = tap ? Lister::Fields::All : Lister::Fields::InUse;
  Lister lister(api, collection, std::move(tap), fields);
  Backoff backoff(100ms, 2s, randomSeed());
  for (int retries = 0;;) {
    const auto complete = lister.readPage({});
    if (complete && *complete) return lister.take();
    if (complete) {
      onProgress(lister.count());
      continue;
    }
    const Error& error = complete.error();
    const bool passing = error.kind == ErrorKind::Throttled || error.kind == ErrorKind::Expired;
    if (!passing || ++retries > kMaxRetries) return error;
    sleepFor(backoff.after(error), {});
  }
}

}  // namespace gpumuster::kube
