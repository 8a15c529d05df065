#pragma once

#include <mutex>

#include "fit/supply.h"
#include "net/http_server.h"
#include "views/roll_call.h"

namespace gpumuster::serve {

/// POST /api/v1/fit. Thread-safe.
class FitRoute {
 public:
  net::Reply answer(const views::Picture& picture, const net::IncomingRequest& request);

  /// It is made again only for the nodes that have changed since the last request.
  Shared<fit::Supply> supplyFor(const views::Picture& picture);

 private:
  std::mutex mutex_;
  Shared<Fleet> fleet_;
  Shared<akash::Settings> settings_;
  Shared<fit::Supply> supply_;
};

}  // namespace gpumuster::serve
