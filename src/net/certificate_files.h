#pragma once

#include <mutex>
#include <stop_token>
#include <string>

#include "base/log.h"
#include "base/time.h"
#include "net/tls.h"

namespace gpumuster::net {

/// A server's certificate and key, read again whenever their files change. A pair that cannot be used is logged, and
/// the last good one stays.
class CertificateFiles {
 public:
  CertificateFiles(std::string certificatePath, std::string keyPath)
      : certificatePath_(std::move(certificatePath)), keyPath_(std::move(keyPath)) {}

  /// It must succeed once before the others are called.
  Result<> load();
  Duration step(const std::stop_token& stop);
  /// Thread-safe.
  [[nodiscard]] TlsContext current() const;

 private:
  const std::string certificatePath_;
  const std::string keyPath_;
  /// What `context_` was made of.
  std::string certificatePem_;
  std::string keyPem_;
  log::Problems problems_;
  mutable std::mutex mutex_;
  TlsContext context_;
};

}  // namespace gpumuster::net
