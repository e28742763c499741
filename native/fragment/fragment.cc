#include "fragment/fragment.h"

#include <memory>

#include "common/error.h"
#include "fragment/block_codec.h"
#include "fragment/mysql_encoder.h"

namespace bulkhead {

std::unique_ptr<RowEncoder> NewEncoder(const std::vector<Type>& types, Output output, const MemoryAccountPtr& memory) {
  if (output == Output::kBlocks) return NewBlockEncoder(types, memory);
  if (output == Output::kMysqlPaddedText) return mysql::NewEncoder(types, mysql::Protocol::kPaddedText, memory);
  return mysql::NewEncoder(types, output == Output::kMysqlText ? mysql::Protocol::kText : mysql::Protocol::kBinary,
                           memory);
}

std::unique_ptr<Stream> OpenFragment(const Fragment& fragment, SourceFactory& sources, WorkContext& context,
                                     Profile* profile) {
  std::unique_ptr<Stream> stream = OpenStream(fragment.root, fragment.inputs, sources, context, profile);
  plan::Require(stream->types() == fragment.result_types, "the last node does not give the result types");
  return stream;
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
