#include "binding/export_messages.h"

#include <zlib.h>

#include <new>

#include "binding/load_messages.h"
#include "binding/values.h"
#include "common/duckdb_codecs.h"

namespace bulkhead::binding {
namespace {

// The quickest, in both codecs.
constexpr int kLevel = 1;

size_t Gzip(std::span<const uint8_t> text, std::span<uint8_t> out) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  constexpr int kMemoryLevel = 8;
  z_stream stream{.next_in = const_cast<Bytef*>(text.data()),
                  .avail_in = static_cast<uInt>(text.size()),
                  .next_out = out.data(),
                  .avail_out = static_cast<uInt>(out.size())};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindowBits, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const int status = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw Error(ErrorKind::kInternal, "Cannot compress text with gzip");
  return out.size() - stream.avail_out;
}

size_t Zstd(std::span<const uint8_t> text, std::span<uint8_t> out) {
  const size_t size = duckdb_zstd::ZSTD_compress(out.data(), out.size(), text.data(), text.size(), kLevel);
  if (duckdb_zstd::ZSTD_isError(size) != 0) throw Error(ErrorKind::kInternal, "Cannot compress text with zstd");
  return size;
}

}  // namespace

load::ExportSpec ToExportSpec(Napi::Value sink) {
  using enum load::FileFormat;
  const std::string format = ToText(Field(sink, "format"));
  const std::string compression = ToText(Field(sink, "compression"));
  const auto to_column = [](Napi::Value message) {
    load::SinkColumn column = ToColumn(message);
    column.holds_json = ToBool(Field(message, "holdsJson"));
    return column;
  };
  load::ExportSpec spec{.format = format == "PARQUET" ? kParquet : kJson,
                        .columns = ToVector(Field(sink, "columns"), to_column),
                        .csv = {ToBytes(Field(sink, "columnSeparator")), ToBytes(Field(sink, "lineDelimiter")),
                                ToBytes(Field(sink, "enclose")), ToBytes(Field(sink, "escape"))},
                        .header = ToVector(Field(sink, "header"), ToText),
                        .with_bom = ToBool(Field(sink, "withBom")),
                        .max_file_bytes = ToUint64(Field(sink, "maxFileBytes")),
                        .folder_columns = Field(sink, "folderNames").As<Napi::Array>().Length()};
  if (format == "CSV") spec.format = kCsv;
  if (compression != "NONE") spec.compress = compression == "GZIP" ? Gzip : Zstd;
  return spec;
}

}  // namespace bulkhead::binding
