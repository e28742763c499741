#include "parquet/page_writer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/duckdb_codecs.h"
#include "common/error.h"

namespace bulkhead::parquet {
namespace {

using namespace duckdb_zstd;

constexpr int kZstdLevel = 1;
// About a millisecond of compressing.
constexpr size_t kStepBytes = size_t{384} << 10;

size_t Checked(size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  throw Error(ErrorKind::kInternal, std::string("Cannot compress a page: ") + ZSTD_getErrorName(result));
}

}  // namespace

PageWriter::PageWriter(WriteBytes write, WorkContext& context)
    : write_(std::move(write)), context_(context), body_(context.memory()), compressed_(context.memory()) {}

Array<uint8_t>& PageWriter::Start() {
  context_.Checkpoint();
  body_.Resize(0);
  return body_;
}

void PageWriter::Finish(PageType type, size_t count, ChunkLayout& chunk) {
  const std::span<const uint8_t> stored =
      chunk.codec == Codec::kNone ? std::span<const uint8_t>(body_.data(), body_.size()) : Compress();
  const bool is_dictionary = type == PageType::kDictionary;
  header_.Clear();
  header_.Record([&] {
    header_.I32(1, type);
    header_.I32(2, body_.size());
    header_.I32(3, stored.size());
    header_.Struct(is_dictionary ? 7 : 5, [&] {
      header_.I32(1, count);
      header_.I32(2, is_dictionary ? Encoding::kPlain : chunk.encoding);
      if (is_dictionary) return;
      header_.I32(3, Encoding::kRle);
      header_.I32(4, Encoding::kRle);
    });
  });
  write_(header_.bytes());
  for (size_t at = 0; at < stored.size(); at += kStepBytes) {
    if (at > 0) context_.Checkpoint();
    write_(stored.subspan(at, std::min(kStepBytes, stored.size() - at)));
  }
  chunk.stored_bytes += header_.bytes().size() + stored.size();
  chunk.uncompressed_bytes += header_.bytes().size() + body_.size();
  if (is_dictionary) chunk.dictionary_bytes = chunk.stored_bytes;
}

std::span<const uint8_t> PageWriter::Compress() {
  if (zstd_ == nullptr) {
    workspace_ = Buffer(context_.memory(), ZSTD_estimateCStreamSize(kZstdLevel));
    zstd_ = ZSTD_initStaticCCtx(workspace_.data(), workspace_.size());
    Checked(ZSTD_CCtx_setParameter(zstd_, ZSTD_c_compressionLevel, kZstdLevel));
  }
  const size_t bound = ZSTD_compressBound(body_.size());
  if (bound > compressed_.size()) compressed_ = Array<uint8_t>(context_.memory(), bound);
  Checked(ZSTD_CCtx_setPledgedSrcSize(zstd_, body_.size()));
  ZSTD_inBuffer_s from{body_.data(), 0, 0};
  ZSTD_outBuffer_s to{compressed_.data(), compressed_.size(), 0};
  for (bool is_done = false; !is_done;) {
    context_.Checkpoint();
    from.size = std::min(from.pos + kStepBytes, body_.size());
    const bool is_last = from.size == body_.size();
    is_done = Checked(ZSTD_compressStream2(zstd_, &to, &from, is_last ? ZSTD_e_end : ZSTD_e_continue)) == 0 && is_last;
  }
  return {compressed_.data(), to.pos};
}

}  // namespace bulkhead::parquet
