#include "serve/fit_route.h"

#include <array>

#include "base/files.h"
#include "base/text.h"
#include "fit/fit.h"
#include "sources/workload_file.h"
#include "views/diagnostics.h"
#include "views/fit.h"

namespace gpumuster::serve {
namespace {

struct FitQuery {
  sdl::Options reading;
  std::string group;
  fit::Request request;
};

Result<FitQuery> parseFitQuery(std::string_view text) {
  FitQuery query;
  for (const auto parameter : split(text, "&")) {
    const std::string_view name = cut(parameter, "=").first;
    const std::string value = net::percentDecode(cut(parameter, "=").second);
    const auto number = parseInteger(value);
    if ((name == "copies" || name == "strict") && isAmong(std::array{"", "true", "false", "1", "0"}, value)) {
      (name == "copies" ? query.request.countsCopies : query.reading.strict) = value != "false" && value != "0";
    } else if (name == "dialect" && (value == "go" || value == "ts")) {
      query.reading.dialect = value == "ts" ? sdl::Dialect::Ts : sdl::Dialect::Go;
    } else if (name == "budget" && number > 0 && number <= fit::kDefaultBudget) {
      query.request.budget = *number;
    } else if (name == "group") {
      query.group = value;
    } else {
      return invalid(
          "'{}' is not understood; the parameters are copies, strict, dialect=go|ts, group=NAME and budget=1..{}",
          printable(parameter, 80), fit::kDefaultBudget);
    }
  }
  return query;
}

net::Reply refuseFit(const std::string& error, const sdl::Diagnostics& diagnostics = {}) {
  return {400, views::renderRefusedInput(error, diagnostics), "application/json"};
}

}  // namespace

Shared<fit::Supply> FitRoute::supplyFor(const views::Picture& picture) {
  const std::scoped_lock lock(mutex_);
  if (picture.fleet != fleet_ || picture.settings != settings_) {
    supply_ = std::make_shared<const fit::Supply>(fit::supplyOf(*picture.fleet, *picture.settings, nullptr,
                                                                picture.settings == settings_ ? supply_.get() : nullptr,
                                                                picture.ledger()));
    fleet_ = picture.fleet;
    settings_ = picture.settings;
  }
  return supply_;
}

net::Reply FitRoute::answer(const views::Picture& picture, const net::IncomingRequest& request) {
  const auto query = parseFitQuery(request.query);
  if (!query) return refuseFit(query.error().message);
  const auto text = decodeSavedText(request.body, sdl::kMaxFileBytes);
  if (!text) return refuseFit(text.error().in("the body").message);
  const auto file = sources::readWorkload(*text, query->reading, query->group);
  if (!file) return refuseFit(file.error().message);
  if (!file->workload)
    return refuseFit("the body is not a valid SDL, manifest, list of groups or Kubernetes workload", file->diagnostics);

  const fit::Answer answer = fit::decide(*file->workload, *supplyFor(picture), query->request);
  return {200, views::renderFit(answer, file->diagnostics, picture.source, views::Format::Json), "application/json"};
}

}  // namespace gpumuster::serve
