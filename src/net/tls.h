#pragma once

#include <memory>
#include <string>

#include "base/error.h"

struct ssl_ctx_st;

namespace gpumuster::net {

struct TlsOptions {
  /// The only authorities to trust; empty for the system's.
  std::string authorityPem;
  std::string certificatePem;
  std::string keyPem;
  /// The name to ask for and to verify, if it is not the host that is dialled.
  std::string serverName;
  bool insecure = false;
  bool operator==(const TlsOptions&) const = default;
};

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// A client context for TLS 1.2 or later.
Result<TlsContext> makeTlsContext(const TlsOptions& options);

/// A server's context for TLS 1.2 or later. The certificate may be followed by its intermediates.
Result<TlsContext> makeServerTlsContext(const std::string& certificatePem, const std::string& keyPem);

/// The reason for this thread's latest OpenSSL failure, which it clears; empty if there is none.
std::string takeTlsError();

}  // namespace gpumuster::net
