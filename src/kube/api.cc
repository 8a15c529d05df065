#include "kube/api.h"

#include <algorithm>

#include "base/json_reader.h"
#include "base/text.h"

namespace gpumuster::kube {
namespace {

ErrorKind kindOfStatus(std::int64_t code, bool versionTooLarge) {
  if (code == 410 || versionTooLarge) return ErrorKind::Expired;
  if (code == 401 || code == 403) return ErrorKind::Denied;
  if (code == 404) return ErrorKind::NotFound;
  if (code == 409) return ErrorKind::Conflict;
  return code == 429 ? ErrorKind::Throttled : ErrorKind::Unavailable;
}

}  // namespace

Error errorFromStatus(int httpCode, std::string_view body) {
  std::int64_t code = httpCode;
  std::int64_t retryAfter = 0;
  std::string message;
  const auto parsed = json::read(body, [&](json::Value status) {
    status.fields([&](std::string_view key, json::Value value) {
      if (key == "code" && httpCode == 0) code = value.integer();
      if (key == "message") message = value.text();
      if (key == "details") value.field("retryAfterSeconds", [&](json::Value wait) { retryAfter = wait.integer(); });
    });
  });
  if (!parsed) message = cut(trim(body), "\n").first;

  Error error{kindOfStatus(code, contains(body, "ResourceVersionTooLarge")), "",
              std::chrono::seconds(std::clamp<std::int64_t>(retryAfter, 0, 60)), static_cast<int>(code)};
  // Without the object's name, one missing permission gives one message for all objects.
  if (const auto denial = cut(message, " is forbidden: ").second; denial.starts_with("User ")) {
    error.message = fmt::format("a permission is missing: {}; grant it as the chart or deploy/rbac.yaml does",
                                printable(denial, 500));
  } else {
    error.message = fmt::format("the API server answered {}: {}", code, printable(message, 500));
  }
  return error;
}

}  // namespace gpumuster::kube
