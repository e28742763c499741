// The SQL functions that use Node's own OpenSSL and zlib, which the engine's other builds do not have.
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <zlib.h>

#include <array>
#include <memory>

#include "exec/functions/forms.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

void Check(bool succeeded) {
  if (!succeeded) throw Error(ErrorKind::kNotSupported, "Node's OpenSSL does not offer this function");
}

char* WriteHex(char* out, std::span<const uint8_t> bytes) {
  constexpr Text kDigits = "0123456789abcdef";
  for (const uint8_t byte : bytes) {
    *out++ = kDigits[byte >> 4];
    *out++ = kDigits[byte & 0xF];
  }
  return out;
}

// The function's name is also OpenSSL's.
class Digest {
 public:
  Digest(const plan::Expr& call, WorkContext& /*context*/)
      : kind_(EVP_MD_fetch(nullptr, std::string(call.function->name).c_str(), nullptr), EVP_MD_free),
        state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    Check(kind_ != nullptr && state_ != nullptr && EVP_DigestInit_ex2(state_.get(), kind_.get(), nullptr) == 1);
  }

  Text operator()(Call& call, Text bytes) {
    std::array<uint8_t, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    Check(EVP_DigestInit_ex2(state_.get(), nullptr, nullptr) == 1);
    InParts(call, bytes, [&](Text part) { Check(EVP_DigestUpdate(state_.get(), part.data(), part.size()) == 1); });
    Check(EVP_DigestFinal_ex(state_.get(), digest.data(), &size) == 1);
    char* start = call.Allocate(size_t{2} * size);
    return {start, WriteHex(start, std::span(digest).first(size))};
  }

 private:
  std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> kind_;
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state_;
};

// Takes bytes, a key, an initial vector and OpenSSL's name for a cipher. NULL for bytes that do not decrypt.
template <bool kEncrypts>
class Cipher {
 public:
  Cipher(const plan::Expr& call, WorkContext& /*context*/)
      : kind_(EVP_CIPHER_fetch(nullptr, std::string(TextArgument(call, 3)).c_str(), nullptr), EVP_CIPHER_free),
        state_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
    Check(kind_ != nullptr && state_ != nullptr &&
          EVP_CipherInit_ex2(state_.get(), kind_.get(), nullptr, nullptr, kEncrypts ? 1 : 0, nullptr) == 1);
    const int mode = EVP_CIPHER_get_mode(kind_.get());
    key_bytes_ = EVP_CIPHER_get_key_length(kind_.get());
    Check(mode >= EVP_CIPH_ECB_MODE && mode <= EVP_CIPH_CTR_MODE && key_bytes_ > 0 && key_bytes_ <= EVP_MAX_KEY_LENGTH);
  }

  MaybeText operator()(Call& call, Text bytes, Text given_key, Text given_vector, Text /*name*/) {
    // As in MySQL, a key of any length is folded onto itself. Doris completes a short vector from this one.
    std::array<uint8_t, EVP_MAX_KEY_LENGTH> key{};
    for (size_t at = 0; at < given_key.size(); ++at) key[at % key_bytes_] ^= given_key[at];
    std::array<char, EVP_MAX_IV_LENGTH + 1> vector{"DORISDORISDORIS_"};
    given_vector.copy(vector.data(), EVP_MAX_IV_LENGTH);
    Check(EVP_CipherInit_ex2(state_.get(), nullptr, key.data(), Bytes(vector.data()), -1, nullptr) == 1);
    char* start = call.Allocate(bytes.size() + EVP_MAX_BLOCK_LENGTH);
    char* out = start;
    int size = 0;
    InParts(call, bytes, [&](Text part) {
      Check(EVP_CipherUpdate(state_.get(), Bytes(out), &size, reinterpret_cast<const uint8_t*>(part.data()),
                             static_cast<int>(part.size())) == 1);
      out += size;
    });
    if (EVP_CipherFinal_ex(state_.get(), Bytes(out), &size) == 1) return Text(start, out + size);
    // Node would find it in this thread's queue.
    ERR_clear_error();
    return std::nullopt;
  }

 private:
  static uint8_t* Bytes(char* text) { return reinterpret_cast<uint8_t*>(text); }

  std::unique_ptr<EVP_CIPHER, void (*)(EVP_CIPHER*)> kind_;
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> state_;
  size_t key_bytes_ = 0;
};

int64_t Crc32(Call& call, Text bytes) {
  uLong sum = 0;
  InParts(call, bytes,
          [&](Text part) { sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size()); });
  return static_cast<int64_t>(sum);
}

class Uuid {
 public:
  Text operator()(Call& call) {
    if (used_ == random_.size()) {
      Check(RAND_bytes(random_.data(), static_cast<int>(random_.size())) == 1);
      used_ = 0;
    }
    uint8_t* bytes = &random_[std::exchange(used_, used_ + kBytes)];
    // Version 4, of RFC 9562's variant.
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    char* start = call.Allocate(2 * kBytes + 5);
    char* out = start;
    for (const size_t size : {4, 2, 2, 2, 6}) {
      out = WriteHex(out, {std::exchange(bytes, bytes + size), size});
      *out++ = '-';
    }
    return {start, out - 1};
  }

 private:
  static constexpr size_t kBytes = 16;

  std::array<uint8_t, 64 * kBytes> random_{};
  size_t used_ = random_.size();
};

const ScalarFunctions kFunctions{
    RowFunction<Digest>("md5", kCostly),
    RowFunction<Digest>("sha1", kCostly),
    RowFunction<Digest>("sha256", kCostly),
    RowFunction<Digest>("sm3", kCostly),
    RowFunction<Cipher<true>>("encrypt", kCostly),
    RowFunction<Cipher<false>>("decrypt", kCostly),
    RowFunction<KernelOf<Crc32>>("crc32", kPerByte),
    RowFunction<Uuid>("uuid", [] { return FunctionTraits{.cost = 60, .is_volatile = true}; }),
};

}  // namespace
}  // namespace bulkhead
