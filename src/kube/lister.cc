#include "kube/lister.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/json_splitter.h"
#include "base/log.h"
#include "base/loop.h"
#include "kube/decode.h"
#include "kube/discovery.h"
#include "net/url.h"

namespace gpumuster::kube {
namespace {

constexpr Duration kPageTimeout = 30s;
// The server's own limit.
constexpr Duration kCachedListTimeout = 1min;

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

Result<std::int64_t> Lister::fetch(const std::string& query, Duration timeout, const std::stop_token& stop) {
  Identity page;
  std::int64_t items = 0;
  json::Splitter splitter(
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

  const auto receive = [&](std::string_view piece) {
    return splitter.feed(piece) ? Result<>() : notAList(collection_);
  };
  const auto reply = api_.call({.path = collection_.url(query), .timeout = timeout, .receiver = receive}, stop);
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
  std::string query = fmt::format("limit={}", pageSizeOf(collection_.kind));
  if (!continueToken_.empty()) query += "&continue=" + net::percentEncode(continueToken_);
  const auto fetched = fetch(query, kPageTimeout, stop);
  if (fetched) return continueToken_.empty();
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
  Lister lister(api, collection, std::move(tap));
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
