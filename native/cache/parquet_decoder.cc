#include "cache/parquet_decoder.h"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "common/error.h"
#include "common/file.h"
#include "common/limits.h"
#include "duckdb/nested_vectors.h"
#include "duckdb/session.h"
#include "memory/ledger.h"
#include "parquet/chunk_reader.h"

namespace bulkhead::cache {
namespace {

// Copying this much takes well under a time slice.
constexpr size_t kCopyBytes = size_t{512} << 10;

void Copy(const Bytes& bytes, const File& file, Query& query) {
  for (const auto& piece : bytes.pieces) {
    for (size_t at = 0; at < piece.size(); at += kCopyBytes) {
      query.Checkpoint();
      file.Append(piece.subspan(at, std::min(kCopyBytes, piece.size() - at)));
    }
  }
}

std::string SelectFrom(const std::vector<std::string>& expressions, const std::string& source) {
  std::string sql;
  for (const std::string& expression : expressions) sql += (sql.empty() ? "SELECT " : ", ") + expression;
  return sql + " FROM " + source;
}

std::vector<ChunkPtr> Encode(duck::Result result, const std::vector<Type>& types, uint64_t rows,
                             const MemoryAccountPtr& owner, Query& query) {
  std::deque<ChunkBuilder> builders;
  std::vector<std::optional<duck::NestedPacker>> packers(types.size());
  for (const Type type : types) {
    const duck::OwnedType actual = result.ColumnType(builders.size());
    if (type.kind == TypeKind::kBinary && duck::IsNested(actual.get())) {
      packers[builders.size()].emplace(actual.get(), query);
    } else if (!duck::Holds(actual.get(), type)) {
      throw Error(ErrorKind::kInternal, "A column was not decoded as " + TypeName(type));
    }
    builders.emplace_back(type, query.memory(), owner);
  }
  uint64_t decoded_rows = 0;
  while (auto batch = result.Next()) {
    decoded_rows += batch->rows();
    for (uint32_t i = 0; i < types.size(); ++i) {
      std::optional<duck::NestedPacker>& packer = packers[i];
      const FlatColumn column = packer ? packer->Pack(batch->Vector(i), batch->rows()) : batch->Column(i, types[i]);
      builders[i].Append(column, batch->rows());
      query.Checkpoint();
    }
  }
  if (decoded_rows != rows) {
    throw Error(ErrorKind::kDuckdb, "it holds " + std::to_string(decoded_rows) + " rows, not " + std::to_string(rows));
  }
  std::vector<ChunkPtr> chunks;
  for (ChunkBuilder& builder : builders) {
    chunks.push_back(builder.Finish());
    query.Checkpoint();
  }
  return chunks;
}

// DuckDB's first line, without the name under which it saw the file.
std::string CauseIn(std::string message, const std::string& path) {
  message.erase(std::min(message.find('\n'), message.size()));
  for (size_t at = 0; (at = message.find(path)) != std::string::npos;) message.replace(at, path.size(), "...");
  return message;
}

std::vector<ChunkPtr> DecodeWithDuckdb(const ParquetSupply& supply, const std::vector<std::string>& expressions,
                                       const std::vector<Type>& types, uint64_t rows, duck::InstancePool& decoders,
                                       const MemoryAccountPtr& owner, Query& query) {
  LedgerAccount copy("decoding", query.memory());
  copy.Reserve(supply.file.size());
  std::string path;
  try {
    // A file in memory, so that a full or read-only disk cannot fail a query.
    const File file(memfd_create("parquet", MFD_CLOEXEC));
    Copy(supply.file, file, query);
    path = "/proc/self/fd/" + std::to_string(file.descriptor());
    const std::string source = supply.file.pieces.empty() ? "range(" + std::to_string(rows) + ")"
                                                          : "read_parquet('" + path + "', hive_partitioning = false)";
    duck::Session session(decoders, query);
    return Encode(session.Run(SelectFrom(expressions, source)), types, rows, owner, query);
  } catch (const std::system_error& error) {
    throw Error(ErrorKind::kStorage, "Cannot decode " + supply.description + ": " + error.what());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDuckdb) throw;
    throw Error(ErrorKind::kBadData, "Cannot decode " + supply.description + ": " + CauseIn(error.what(), path));
  }
}

// The pages, which are copied to `joined` unless they lie in one piece.
std::span<const uint8_t> Locate(const Bytes& file, const StoredPages& pages, Buffer& joined, Query& query) {
  size_t skipped = pages.offset;
  size_t filled = 0;
  for (std::span<const uint8_t> piece : file.pieces) {
    const size_t before = std::min(skipped, piece.size());
    skipped -= before;
    piece = piece.subspan(before, std::min(piece.size() - before, pages.length - filled));
    if (piece.size() == pages.length) return piece;
    if (filled == 0 && !piece.empty()) joined = Buffer(query.memory(), pages.length);
    for (size_t at = 0; at < piece.size(); at += kCopyBytes) {
      query.Checkpoint();
      std::ranges::copy(piece.subspan(at, std::min(kCopyBytes, piece.size() - at)), joined.data() + filled + at);
    }
    filled += piece.size();
  }
  return {joined.data(), filled};
}

ChunkPtr Count(int64_t first, uint64_t rows, const MemoryAccountPtr& owner, Query& query) {
  ChunkBuilder builder({TypeKind::kBigInt}, query.memory(), owner);
  std::vector<int64_t> numbers;
  for (uint64_t done = 0; done < rows; done += numbers.size()) {
    query.Checkpoint();
    numbers.resize(std::min<uint64_t>(kBatchRows, rows - done));
    std::iota(numbers.begin(), numbers.end(), first + static_cast<int64_t>(done));
    builder.Append({numbers.data()}, numbers.size());
  }
  return builder.Finish();
}

}  // namespace

std::vector<ChunkPtr> DecodeParquet(const ParquetSupply& supply, const std::vector<Type>& types, uint64_t rows,
                                    duck::InstancePool& decoders, const MemoryAccountPtr& owner, Query& query) {
  std::vector<ChunkPtr> chunks(types.size());
  std::vector<std::string> other_expressions;
  std::vector<Type> other_types;
  for (size_t column = 0; column < types.size(); ++column) {
    if (const auto* counting = std::get_if<Counting>(&supply.short_cuts.at(column))) {
      chunks[column] = Count(counting->first, rows, owner, query);
    } else if (const auto* pages = std::get_if<StoredPages>(&supply.short_cuts[column])) {
      Buffer joined;
      const std::span<const uint8_t> bytes = Locate(supply.file, *pages, joined, query);
      chunks[column] = parquet::ReadChunk(bytes, pages->form, types[column], rows, owner, query);
    }
    if (chunks[column]) continue;
    other_expressions.push_back(supply.expressions.at(column));
    other_types.push_back(types[column]);
  }
  if (other_types.empty()) return chunks;
  for (ChunkPtr& chunk : DecodeWithDuckdb(supply, other_expressions, other_types, rows, decoders, owner, query)) {
    *std::ranges::find(chunks, nullptr) = std::move(chunk);
  }
  return chunks;
}

}  // namespace bulkhead::cache
