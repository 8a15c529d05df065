#pragma once

#include "net/http_server.h"
#include "serve/fit_route.h"
#include "serve/picture_source.h"

namespace gpumuster::serve {

/// Answers HTTP requests. It must outlive the server.
class Router {
 public:
  /// `accounts` is as `picture`, and also waits for what only the ledger needs.
  Router(PictureSource picture, PictureSource accounts, std::function<net::Reply()> metrics)
      : picture_(std::move(picture)), accounts_(std::move(accounts)), metrics_(std::move(metrics)) {}

  net::Reply answer(const net::IncomingRequest& request);

 private:
  using Answer = std::function<net::Reply(views::Picture)>;

  /// For the routes that need loopback; null if there is none.
  Answer guardedRoute(const net::IncomingRequest& request);

  PictureSource picture_;
  PictureSource accounts_;
  std::function<net::Reply()> metrics_;
  FitRoute fit_;
};

}  // namespace gpumuster::serve
