#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "memory/array.h"
#include "parquet/format.h"
#include "parquet/thrift_writer.h"
#include "scheduler/work_context.h"

namespace duckdb_zstd {
struct ZSTD_CCtx_s;
}

namespace bulkhead::parquet {

// Takes the next bytes of a file, which are valid only during the call.
using WriteBytes = std::function<void(std::span<const uint8_t>)>;

// What the pages of one column chunk came to, with their headers.
struct ChunkLayout {
  Codec codec = Codec::kZstd;
  Encoding encoding = Encoding::kPlain;
  uint64_t stored_bytes = 0;
  uint64_t uncompressed_bytes = 0;
  // Stored, before the first page of data.
  uint64_t dictionary_bytes = 0;
};

// Compresses pages, and writes them after their headers.
class PageWriter {
 public:
  PageWriter(WriteBytes write, WorkContext& context);

  // Gives the empty body of the next page, to be filled.
  Array<uint8_t>& Start();
  // `count` is of entries or, with NULLs, of values. The page is added to `chunk`.
  void Finish(PageType type, size_t count, ChunkLayout& chunk);

 private:
  std::span<const uint8_t> Compress();

  WriteBytes write_;
  WorkContext& context_;
  Array<uint8_t> body_;
  Array<uint8_t> compressed_;
  ThriftWriter header_;
  // Holds all of `zstd_`, which is made when first needed.
  Buffer workspace_;
  duckdb_zstd::ZSTD_CCtx_s* zstd_ = nullptr;
};

}  // namespace bulkhead::parquet
