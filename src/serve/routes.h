#pragma once

#include "base/function_ref.h"
#include "net/http_server.h"
#include "serve/fit_route.h"
#include "serve/picture_source.h"

namespace gpumuster::serve {

/// Answers one HTTP request. `fit` must last until the reply is complete.
net::Reply route(const net::IncomingRequest& request, const PictureSource& source, FitRoute& fit,
                 FunctionRef<std::string()> metrics);

}  // namespace gpumuster::serve
