#include "fragment/fragment.h"

#include <memory>

#include "common/error.h"
#include "duckdb/session.h"
#include "duckdb/sql_stream.h"
#include "fragment/block_codec.h"
#include "fragment/mysql_encoder.h"

namespace bulkhead {
namespace {

std::unique_ptr<RowEncoder> NewEncoder(const std::vector<Type>& types, Output output, const MemoryAccountPtr& memory) {
  if (output == Output::kBlocks) return NewBlockEncoder(types, memory);
  if (output == Output::kMysqlPaddedText) return mysql::NewEncoder(types, mysql::Protocol::kPaddedText, memory);
  return mysql::NewEncoder(types, output == Output::kMysqlText ? mysql::Protocol::kText : mysql::Protocol::kBinary,
                           memory);
}

}  // namespace

void RunFragment(const Fragment& fragment, SourceFactory& sources, duck::InstancePool& duckdb, Query& query,
                 const std::function<void(Stream&)>& consume,
                 const std::function<std::unique_ptr<Stream>(const plan::Node&)>& open_directly) {
  const auto open_stage = [&](uint32_t stage) {
    if (stage >= fragment.stages.size()) throw Error(ErrorKind::kInvalid, "The fragment has no such stage");
    std::unique_ptr<Stream> direct = open_directly ? open_directly(fragment.stages[stage]) : nullptr;
    return direct ? std::move(direct) : OpenStream(fragment.stages[stage], fragment.inputs, sources, query);
  };
  if (!fragment.sql.empty()) {
    duck::Session session(duckdb, query, open_stage);
    consume(*duck::OpenSqlStream(session, fragment.sql, fragment.result_types, query));
    return;
  }
  if (fragment.stages.size() != 1) throw Error(ErrorKind::kInvalid, "A fragment without SQL needs exactly one stage");
  const std::unique_ptr<Stream> stream = open_stage(0);
  if (stream->types() != fragment.result_types) {
    throw Error(ErrorKind::kInvalid, "The fragment's stage does not give its result types");
  }
  consume(*stream);
}

void SendRows(Stream& stream, Output output, Outbox& outbox, WorkContext& context) {
  const std::vector<Type>& types = stream.types();
  if (types.empty() && output != Output::kBlocks) throw Error(ErrorKind::kInvalid, "A MySQL row needs a column");
  context.RunParallel(stream.max_readers(), [&] {
    const std::unique_ptr<StreamReader> reader = stream.NewReader();
    const std::unique_ptr<RowEncoder> encoder = NewEncoder(types, output, context.memory());
    std::vector<FlatColumn> columns(types.size());
    while (const uint32_t rows = reader->Next()) {
      for (uint32_t i = 0; i < columns.size(); ++i) columns[i] = reader->Column(i);
      for (uint32_t row = 0; row < rows;) {
        row = encoder->Append(columns, row, rows);
        if (!encoder->full()) continue;
        outbox.Send(encoder->Finish(), context);
        context.Checkpoint();
      }
    }
    outbox.Hold(encoder->Finish());
  });
}

}  // namespace bulkhead
