#include "duckdb/sql_stream.h"

#include <cstring>
#include <optional>
#include <utility>

#include "scheduler/turns.h"

namespace bulkhead::duck {
namespace {

class SqlStream final : public Stream {
 public:
  SqlStream(Result result, std::vector<Type> types, uint32_t max_readers, WorkContext& context)
      : result_(std::move(result)), types_(std::move(types)), max_readers_(max_readers), turns_(context) {}

  [[nodiscard]] const std::vector<Type>& types() const override { return types_; }
  [[nodiscard]] std::optional<uint64_t> max_rows() const override { return std::nullopt; }
  [[nodiscard]] uint32_t max_readers() const override { return max_readers_; }
  std::unique_ptr<StreamReader> NewReader() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public StreamReader {
   public:
    explicit Reader(SqlStream& stream) : stream_(stream) {}
    uint32_t Next() override {
      chunk_ = stream_.NextChunk();
      return chunk_ ? chunk_->rows() : 0;
    }
    FlatColumn Column(uint32_t index) override { return chunk_->Column(index, stream_.types_[index]); }

   private:
    SqlStream& stream_;
    std::optional<DataChunk> chunk_;
  };

  std::optional<DataChunk> NextChunk() {
    const Turns::Turn turn(turns_);
    return result_.Next();
  }

  Result result_;
  const std::vector<Type> types_;
  const uint32_t max_readers_;
  Turns turns_;
};

void CheckTypes(Result& result, const std::vector<Type>& types) {
  if (result.column_count() != types.size()) {
    throw Error(ErrorKind::kInvalid, "The fragment's SQL and its result types differ in their number of columns");
  }
  for (uint32_t i = 0; i < types.size(); ++i) {
    if (Holds(result.ColumnType(i).get(), types[i])) continue;
    throw Error(ErrorKind::kInvalid,
                "Column " + std::to_string(i + 1) + " of the fragment's SQL is not of type " + TypeName(types[i]));
  }
}

}  // namespace

std::unique_ptr<Stream> OpenSqlStream(Session& session, const std::string& sql, std::vector<Type> types,
                                      WorkContext& context) {
  // DuckDB does not tell whether a result is sorted, but it cannot be unless the word occurs.
  const bool may_be_sorted = strcasestr(sql.c_str(), "order") != nullptr;
  Result result = session.Run(sql, DUCKDB_STATEMENT_TYPE_SELECT, may_be_sorted ? RowOrder::kKept : RowOrder::kAny);
  CheckTypes(result, types);
  const uint32_t max_readers = may_be_sorted || result.is_computed() ? 1 : context.parallelism();
  return std::make_unique<SqlStream>(std::move(result), std::move(types), max_readers, context);
}

}  // namespace bulkhead::duck
