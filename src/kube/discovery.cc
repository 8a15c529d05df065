#include "kube/discovery.h"

#include "base/json_reader.h"
#include "base/text.h"

namespace gpumuster::kube {
namespace {

// Whether it is a list of resources that lacks this one. Anything unreadable proves nothing.
bool lacksResource(std::string_view listing, const std::string& plural) {
  bool isListing = false;
  bool isListed = false;
  const auto readResource = [&](json::Value resource) {
    resource.field("name", [&](json::Value name) { isListed = isListed || name.text() == plural; });
  };
  const auto parsed = json::read(listing, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "kind") isListing = value.text() == "APIResourceList";
      if (key == "resources") value.items(readResource);
    });
  });
  return parsed && isListing && !isListed;
}

}  // namespace

std::optional<Names> servedGroups(Api& api, const std::stop_token& stop) {
  Names groups{""};
  const auto listing = api.call({.path = "/apis"}, stop);
  const auto readGroup = [&](json::Value group) {
    group.field("name", [&](json::Value name) { groups.insert(name.text()); });
  };
  const bool isRead = listing && json::read(*listing, [&](json::Value root) {
                        root.field("groups", [&](json::Value all) { all.items(readGroup); });
                      });
  return isRead && groups.size() > 1 ? std::optional(groups) : std::nullopt;
}

Error unlessNotInstalled(Error refusal, Api& api, const Collection& collection, const std::stop_token& stop) {
  constexpr int kForbidden = 403;
  if (refusal.httpStatus != kForbidden || !infoOf(collection.kind).isOptional) return refusal;
  const auto parts = split(collection.path, "/");
  const auto listing = api.call({.path = fmt::format("/apis/{}/{}", parts.at(1), parts.at(2))}, stop);
  const bool isAbsent =
      listing ? lacksResource(*listing, collection.plural()) : listing.error().kind == ErrorKind::NotFound;
  return isAbsent ? Error{ErrorKind::NotFound, fmt::format("the server does not know {}", collection.path)} : refusal;
}

}  // namespace gpumuster::kube
