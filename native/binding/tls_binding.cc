// TLS for MySQL clients, on Node's OpenSSL. These sessions can move between threads, as Node's own cannot.
// src/fe/ports/mysql/tls-session.ts is the other side.
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>

#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/values.h"

namespace bulkhead::binding {
namespace {

// The most that one TLS record holds. Working a record at a time keeps an idle session's buffers small.
constexpr size_t kRecordBytes = size_t{16} << 10;

constexpr size_t kKeptBytes = size_t{1} << 20;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Node shares the thread's queue of errors, so none may be left in it.
void Check(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  throw Error(ErrorKind::kInvalid, std::string("TLS failed: ") + (reason ? reason : "it has ended"));
}

std::span<const char> BytesIn(Napi::Value value) {
  const auto bytes = value.As<Napi::Buffer<char>>();
  return {bytes.Data(), bytes.Length()};
}

Owned<BIO> ReaderOf(Napi::Value pem) {
  const std::span<const char> bytes = BytesIn(pem);
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), BIO_free_all};
}

void UseIdentity(SSL_CTX* context, BIO* chain, BIO* private_key) {
  const auto next = [chain] { return Owned<X509>(PEM_read_bio_X509_AUX(chain, nullptr, nullptr, nullptr), X509_free); };
  Check(SSL_CTX_use_certificate(context, next().get()) == 1);
  while (const Owned<X509> issuer = next()) Check(SSL_CTX_add1_chain_cert(context, issuer.get()) == 1);
  // The end of the chain is reported as one.
  ERR_clear_error();
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(private_key, nullptr, nullptr, nullptr), EVP_PKEY_free);
  Check(key && SSL_CTX_use_PrivateKey(context, key.get()) == 1);
}

Napi::Value CreateTlsContext(const Napi::CallbackInfo& info) {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  Check(context != nullptr);
  const Napi::Value settings = info[0];
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  const int oldest = ToBool(Field(settings, "needsTls13")) ? TLS1_3_VERSION : TLS1_2_VERSION;
  Check(SSL_CTX_set_min_proto_version(context.get(), oldest) == 1);
  const std::string ciphers = ToText(Field(settings, "ciphers"));
  const std::string suites = ToText(Field(settings, "suites"));
  Check(ciphers.empty() || SSL_CTX_set_cipher_list(context.get(), ciphers.c_str()) == 1);
  Check(suites.empty() || SSL_CTX_set_ciphersuites(context.get(), suites.c_str()) == 1);
  UseIdentity(context.get(), ReaderOf(Field(settings, "cert")).get(), ReaderOf(Field(settings, "key")).get());
  return Wrap(info.Env(), context);
}

Napi::Value OpenTls(const Napi::CallbackInfo& info) {
  const std::shared_ptr<SSL> session(SSL_new(Unwrap<SSL_CTX>(info[0]).get()), SSL_free);
  Check(session != nullptr);
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(session.get());
  return Wrap(info.Env(), session);
}

// What `Decrypt` or `Encrypt` has just made. They give its length, and JavaScript takes it into pooled memory.
std::string& Made() {
  thread_local std::string made;
  return made;
}

Napi::Value LengthMade(Napi::Env env) { return Napi::Number::New(env, static_cast<double>(Made().size())); }

Napi::Value TakeTlsBytes(const Napi::CallbackInfo& info) {
  const auto into = info[0].As<Napi::Buffer<char>>();
  Made().copy(into.Data(), into.Length());
  if (Made().capacity() > kKeptBytes) std::string().swap(Made());
  return into;
}

Napi::Value Decrypt(const Napi::CallbackInfo& info) {
  const auto session = Unwrap<SSL>(info[0]);
  const std::span<const char> received = BytesIn(info[1]);
  Check(BIO_write(SSL_get_rbio(session.get()), received.data(), static_cast<int>(received.size())) > 0);
  std::string& plain = Made();
  plain.clear();
  thread_local std::array<char, kRecordBytes> record;
  // Or one that was left there would pass for this read's.
  if (ERR_peek_error() != 0) ERR_clear_error();
  int length = 0;
  while ((length = SSL_read(session.get(), record.data(), record.size())) > 0) plain.append(record.data(), length);
  // What came before a client's goodbye still counts. The end of its socket follows.
  const int outcome = SSL_get_error(session.get(), length);
  Check(outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_ZERO_RETURN);
  return LengthMade(info.Env());
}

void TakeOutput(SSL* session) {
  char* pending = nullptr;
  const auto length = static_cast<size_t>(BIO_get_mem_data(SSL_get_wbio(session), &pending));
  if (length == 0) return;
  Made().append(pending, length);
  (void)BIO_reset(SSL_get_wbio(session));
}

Napi::Value Encrypt(const Napi::CallbackInfo& info) {
  const auto session = Unwrap<SSL>(info[0]);
  Made().clear();
  for (std::span<const char> plain = BytesIn(info[1]); !plain.empty();) {
    const size_t length = std::min(plain.size(), kRecordBytes);
    Check(SSL_write(session.get(), plain.data(), static_cast<int>(length)) > 0);
    TakeOutput(session.get());
    plain = plain.subspan(length);
  }
  if (ToBool(info[2])) Check(SSL_shutdown(session.get()) >= 0);
  TakeOutput(session.get());
  return LengthMade(info.Env());
}

Napi::Value LendTls(const Napi::CallbackInfo& info) { return Napi::Number::New(info.Env(), Lend<SSL>(info[0])); }

Napi::Value BorrowTls(const Napi::CallbackInfo& info) { return Wrap(info.Env(), Borrow<SSL>(info[0])); }

Napi::Value CloseTls(const Napi::CallbackInfo& info) {
  Close<SSL>(info[0]);
  return info.Env().Undefined();
}

const Exports kExports{
    {"createTlsContext", CreateTlsContext}, {"openTls", OpenTls}, {"decrypt", Decrypt},     {"encrypt", Encrypt},
    {"takeTlsBytes", TakeTlsBytes},         {"lendTls", LendTls}, {"borrowTls", BorrowTls}, {"closeTls", CloseTls}};

}  // namespace
}  // namespace bulkhead::binding
