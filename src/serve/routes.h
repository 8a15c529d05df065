#pragma once

#include "net/http_server.h"
#include "serve/toolbox.h"

namespace gpumuster::serve {

/// Answers HTTP requests. It must outlive the server.
class Router {
 public:
  using Metrics = std::function<net::Reply(ScrapeAccess)>;

  /// `picture` does not wait for what only the ledger needs.
  Router(PictureSource picture, Backend backend, Gate gate, Metrics metrics)
      : picture_(std::move(picture)),
        backend_(backend),
        gate_(gate),
        metrics_(std::move(metrics)),
        toolbox_(std::move(backend)) {}

  net::Reply answer(const net::IncomingRequest& request);

 private:
  using Answer = std::function<net::Reply(views::Picture)>;

  /// For a path below /api/v1/; null if there is no such route.
  Answer apiRoute(const std::string& name, const net::IncomingRequest& request);
  net::Reply answerScrape(const net::IncomingRequest& request);
  net::Reply answerApi(const net::IncomingRequest& request);
  net::Reply answerMcp(const net::IncomingRequest& request);

  PictureSource picture_;
  Backend backend_;
  Gate gate_;
  Metrics metrics_;
  FitRoute fit_;
  Toolbox toolbox_;
};

}  // namespace gpumuster::serve
