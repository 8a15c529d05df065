#include "net/certificate_files.h"

#include "base/files.h"

namespace gpumuster::net {

Result<> CertificateFiles::load() {
  std::string certificate = TRY(readFile(certificatePath_));
  std::string key = TRY(readFile(keyPath_));
  if (current() && certificate == certificatePem_ && key == keyPem_) return {};
  TlsContext context =
      TRY(makeServerTlsContext(certificate, key).in(fmt::format("{} and {}", certificatePath_, keyPath_)));
  certificatePem_ = std::move(certificate);
  keyPem_ = std::move(key);
  {
    const std::scoped_lock lock(mutex_);
    context_.swap(context);
  }
  if (context) log::info("loaded the new certificate in {}", certificatePath_);
  return {};
}

Duration CertificateFiles::step(const std::stop_token& /*stop*/) {
  if (const auto loaded = load(); loaded) {
    problems_.clear("certificate");
  } else {
    problems_.raise("certificate", loaded.error().withAdvice("the last good certificate stays in use").message);
  }
  return 1s;
}

TlsContext CertificateFiles::current() const {
  const std::scoped_lock lock(mutex_);
  return context_;
}

}  // namespace gpumuster::net
