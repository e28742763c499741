#include <string>
#include <utility>

#include "common/duckdb_codecs.h"
#include "load/compression/decoder.h"

namespace bulkhead::load {
namespace {

using namespace duckdb_zstd;

constexpr size_t kStepBytes = size_t{512} << 10;

class ZstdDecoder final : public StreamDecoder {
 public:
  explicit ZstdDecoder(StoredBytesPtr bytes)
      : StreamDecoder(std::move(bytes), "zstd", kStepBytes),
        heap_(input().context().memory()),
        state_(ZSTD_createDCtx_advanced({ChargedHeap::Allocate, ChargedHeap::Free, &heap_}), ZSTD_freeDCtx) {
    heap_.ThrowIfRefused();
  }

 private:
  bool Step(std::string_view& in, std::span<char>& out) override {
    ZSTD_inBuffer_s from{in.data(), in.size(), 0};
    ZSTD_outBuffer_s to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(state_.get(), &to, &from);
    heap_.ThrowIfRefused();
    if (ZSTD_isError(result) != 0) Fail(std::string("unreadable: ") + ZSTD_getErrorName(result));
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    return result == 0;
  }

  ChargedHeap heap_;
  std::unique_ptr<ZSTD_DCtx_s, decltype(&ZSTD_freeDCtx)> state_;
};

}  // namespace

std::unique_ptr<ByteSource> NewZstdDecoder(StoredBytesPtr input) {
  return std::make_unique<ZstdDecoder>(std::move(input));
}

}  // namespace bulkhead::load
