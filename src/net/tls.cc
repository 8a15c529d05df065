#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <vector>

namespace gpumuster::net {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto memoryReader(const std::string& text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())),
                                                   BIO_free);
}

// Without this, OpenSSL would prompt on the terminal for an encrypted key.
int noPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

Result<std::vector<Certificate>> readCertificates(const std::string& pem, std::string_view what) {
  const auto reader = memoryReader(pem);
  std::vector<Certificate> certificates;
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, noPassword, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  ERR_clear_error();
  if (certificates.empty()) return invalid("the {} is not in PEM format", what);
  return certificates;
}

Result<> trust(SSL_CTX* context, const std::string& authorityPem) {
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (authorityPem.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return {};
  }
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  // kubectl accepts an intermediate as the authority.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  const auto authorities = TRY(readCertificates(authorityPem, "certificate authority"));
  for (const auto& authority : authorities) X509_STORE_add_cert(store, authority.get());
  return {};
}

Result<> identify(SSL_CTX* context, const std::string& certificatePem, const std::string& keyPem,
                  const std::string& whose) {
  const auto chain = TRY(readCertificates(certificatePem, whose + " certificate"));
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(memoryReader(keyPem).get(), nullptr, noPassword, nullptr), EVP_PKEY_free);
  ERR_clear_error();
  if (!key) return invalid("the {} key is missing, encrypted or not in PEM format", whose);
  if (SSL_CTX_use_cert_and_key(context, chain[0].get(), key.get(), nullptr, 1) != 1) {
    return invalid("the {} certificate and key cannot be used together: {}", whose, takeTlsError());
  }
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  return {};
}

}  // namespace

Result<TlsContext> makeTlsContext(const TlsOptions& options) {
  const TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return unavailable("cannot set up TLS: {}", takeTlsError());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // HTTP's own framing shows whether a reply was cut short.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  if (!options.insecure) TRY(trust(context.get(), options.authorityPem));
  if (!options.certificatePem.empty()) TRY(identify(context.get(), options.certificatePem, options.keyPem, "client"));
  return context;
}

Result<TlsContext> makeServerTlsContext(const std::string& certificatePem, const std::string& keyPem) {
  const TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) return unavailable("cannot set up TLS: {}", takeTlsError());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  // Tickets resume a session, and keep nothing here.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  TRY(identify(context.get(), certificatePem, keyPem, "server"));
  return context;
}

std::string takeTlsError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "";
}

}  // namespace gpumuster::net
