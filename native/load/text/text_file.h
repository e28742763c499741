#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "load/text/record_syntax.h"
#include "memory/buffer.h"

namespace bulkhead::load {

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Gives at least one byte, or none at the end. A source that is cut short throws instead of ending.
  virtual size_t Read(std::span<char> into) = 0;
};

class HeldBytes final : public ByteSource {
 public:
  explicit HeldBytes(std::string_view bytes) : rest_(bytes) {}

  size_t Read(std::span<char> into) override {
    const size_t count = rest_.copy(into.data(), into.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

struct Record {
  std::string_view text;
  uint64_t line;
  // The text is why there is no record.
  bool is_defect = false;
};

// At most kBatchRows records, with what keeps them readable after their file has moved on.
struct Records {
  std::vector<Record> records;
  std::shared_ptr<const Buffer> text;
  std::shared_ptr<const RecordSyntax> syntax;
};

// One thread at a time.
class RecordFile {
 public:
  virtual ~RecordFile() = default;
  // False at the end.
  virtual bool Next(Records& batch) = 0;
};

// Cuts one file into records, holding about a megabyte of it.
class TextFile final : public RecordFile {
 public:
  // `name` is for messages. `format` must outlive this and its records.
  TextFile(const TextFormat& format, std::unique_ptr<ByteSource> source, std::string name, MemoryAccountPtr memory);

  bool Next(Records& batch) override;

 private:
  void Refill();
  uint64_t LineAt(const char* position);
  [[noreturn]] void Fail(const std::string& problem);

  const TextFormat& format_;
  std::unique_ptr<ByteSource> source_;
  std::string name_;
  MemoryAccountPtr memory_;
  std::shared_ptr<RecordSyntax> syntax_;
  bool rows_are_lines_;
  std::string line_end_ = "\n";
  std::shared_ptr<Buffer> buffer_;
  std::string_view rest_;
  bool at_end_ = false;
  // The line that `counted_` is on.
  uint64_t line_ = 1;
  const char* counted_ = nullptr;
};

std::unique_ptr<RecordSyntax> NewSyntax(const TextFormat& format, const MemoryAccountPtr& memory);
// Takes off a byte order mark. Throws Error(kBadData) if the start of a file shows that it is not UTF-8 text.
void CheckStart(const TextFormat& format, std::string_view& start);

}  // namespace bulkhead::load
