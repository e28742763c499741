#include "load/topic/message_file.h"

#include <algorithm>
#include <utility>

#include "common/error.h"
#include "common/limits.h"
#include "load/load_limits.h"
#include "load/topic/change_events.h"
#include "load/topic/record_batches.h"

namespace bulkhead::load {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr uint64_t kLineMask = (uint64_t{1} << kOriginLineBits) - 1;

class MessageFile final : public RecordFile {
 public:
  MessageFile(const TextFormat& format, RecordBatches batches, MemoryAccountPtr memory)
      : format_(format),
        batches_(std::move(batches)),
        memory_(std::move(memory)),
        syntax_(NewSyntax(format, memory_)) {}

  bool Next(Records& batch) override {
    batch.records.clear();
    while (batch.records.size() < kBatchRows) {
      if (is_cutting_) {
        CutOne(batch);
        continue;
      }
      if (waiting_.empty() && !TakeMessage()) break;
      if (waiting_.size() > room_.size()) {
        if (!batch.records.empty()) break;
        buffer_ = std::make_shared<Buffer>(memory_, std::max(waiting_.size(), kBufferBytes));
        room_ = {buffer_->as<char>(), buffer_->size()};
      }
      rest_ = {room_.data(), waiting_.copy(room_.data(), room_.size())};
      room_ = room_.subspan(rest_.size());
      waiting_ = {};
      is_cutting_ = !std::exchange(waits_with_defect_, false);
      if (!is_cutting_) batch.records.push_back({rest_, line_, true});
    }
    batch.text = buffer_;
    batch.syntax = syntax_;
    return !batch.records.empty();
  }

 private:
  bool TakeMessage() {
    while (waiting_.empty()) {
      const std::optional<Message> message = batches_.Next();
      if (!message) return false;
      line_ = message->offset & kLineMask;
      waiting_ = message->value;
      if (waiting_.starts_with("\xEF\xBB\xBF")) waiting_.remove_prefix(3);
      try {
        if (waiting_.starts_with('\0')) {
          throw Error(ErrorKind::kBadData, "the message is not text; Avro and a schema registry are not supported");
        }
        if (format_.messages == Messages::kDebezium) waiting_ = events_.Flatten(waiting_);
      } catch (const Error& error) {
        Reject(error);
      }
    }
    return true;
  }

  void CutOne(Records& batch) {
    try {
      const std::optional<std::string_view> record = syntax_->Cut(rest_, true);
      if (record) batch.records.push_back({*record, line_});
      is_cutting_ = record.has_value();
    } catch (const Error& error) {
      Reject(error);
      is_cutting_ = false;
      // It may have stopped inside an array.
      syntax_ = NewSyntax(format_, memory_);
    }
  }

  void Reject(const Error& error) {
    if (error.kind() != ErrorKind::kBadData) throw error;
    defect_ = error.what();
    waiting_ = defect_;
    waits_with_defect_ = true;
  }

  const TextFormat& format_;
  RecordBatches batches_;
  MemoryAccountPtr memory_;
  std::shared_ptr<RecordSyntax> syntax_;
  ChangeEvents events_;
  uint64_t line_ = 0;
  // A message, or why it is malformed, that is yet to be copied into the buffer.
  std::string_view waiting_;
  bool waits_with_defect_ = false;
  std::string defect_;
  std::shared_ptr<Buffer> buffer_;
  std::span<char> room_;
  bool is_cutting_ = false;
  std::string_view rest_;
};

}  // namespace

std::unique_ptr<RecordFile> OpenMessageFile(const TextFormat& format, std::unique_ptr<ByteSource> source,
                                            std::string name, Decompress decompress, WorkContext& context) {
  return std::make_unique<MessageFile>(format, RecordBatches(std::move(source), std::move(name), decompress, context),
                                       context.memory());
}

}  // namespace bulkhead::load
