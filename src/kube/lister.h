#pragma once

#include <vector>

#include "base/function_ref.h"
#include "kube/api.h"
#include "kube/collection.h"
#include "kube/protobuf/schema.h"

namespace gpumuster::kube {

/// Shown each object with its text, which may have only the fields in use. It may replace the object with an equal one.
using ObjectTap = std::function<void(Object&, std::string_view)>;

/// Whether the server gave a list up, or broke it off.
bool isTimeout(const Error& error);

/// Reads one consistent list, a page at a time, decoding each object as it arrives.
class Lister {
 public:
  enum class Fields : std::uint8_t { InUse, All };

  Lister(Api& api, Collection collection, ObjectTap tap = nullptr, Fields fields = Fields::InUse)
      : api_(api),
        collection_(std::move(collection)),
        tap_(std::move(tap)),
        schema_(fields == Fields::All ? protobuf::Schema() : protobuf::schemaOf(collection_.kind)) {}

  /// True once the list is complete. After Throttled the same page is asked for again, and that is also the error if
  /// the page was too slow for the server and can be made smaller. Any other error discards the pages read so far. An
  /// object that cannot be decoded is logged and left out.
  Result<bool> readPage(const std::stop_token& stop);
  /// The whole list from the server's cache. That costs the server as little as an eighth, and may lag as a watch does.
  /// Expired if the cache has fewer objects than etcd, since what is missing would be taken for deleted.
  Result<> readCached(const std::stop_token& stop);

  [[nodiscard]] std::size_t count() const { return objects_.size(); }
  /// In the version of the API that the server turned out to serve.
  [[nodiscard]] const Collection& collection() const { return collection_; }
  /// The version to watch from.
  [[nodiscard]] const std::string& version() const { return version_; }
  /// The complete list. The next page then begins a new one.
  std::vector<Object> take() { return std::exchange(objects_, {}); }

 private:
  /// Gives the number of objects from the start of this page to the end of the list, as far as the server says.
  Result<std::int64_t> fetch(const std::string& query, Duration timeout, const std::stop_token& stop);
  void discard();

  Api& api_;
  Collection collection_;
  ObjectTap tap_;
  protobuf::Schema schema_;
  /// How many times smaller than usual this list's pages are.
  int shrinkage_ = 1;
  std::vector<Object> objects_;
  std::string continueToken_;
  std::string version_;
};

/// What the server has just now, in one attempt.
Result<std::vector<Object>> listNow(Api& api, const Collection& collection, const std::stop_token& stop,
                                    ObjectTap tap = nullptr);
/// Null if there is no such Node.
Result<Shared<Node>> readNodeNow(Api& api, const std::string& name, const std::stop_token& stop);

/// The whole list, for a command that runs once. It waits out throttling and restarts an expired list, each a few
/// times. A tap is shown all of each object's fields.
Result<std::vector<Object>> listAll(Api& api, const Collection& collection, FunctionRef<void(std::size_t)> onProgress,
                                    ObjectTap tap = nullptr);

}  // namespace gpumuster::kube
