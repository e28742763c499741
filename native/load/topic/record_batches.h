#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "load/compression/decoder.h"

namespace bulkhead::load {

struct Message {
  uint64_t offset;
  std::string_view value;
};

// The messages of one Kafka partition. The source gives the first offset that is wanted and the one after the last, in
// 8 big-endian bytes each, and then record batches of format 2 whose checksums and transactions have been checked.
class RecordBatches {
 public:
  RecordBatches(std::unique_ptr<ByteSource> source, std::string name, Decompress decompress, WorkContext& context);

  // Passes over those that have no value. Valid until the next call.
  std::optional<Message> Next();

 private:
  bool NextBatch();
  std::string_view Take(size_t count);
  void Inflate(uint32_t codec);
  void InflateSnappy(std::string_view block, size_t& size);
  void Grow(size_t used, size_t more);
  int64_t TakeVarint(std::string_view& from) const;
  std::string_view TakeBytes(std::string_view& from, int64_t count) const;
  [[noreturn]] void Fail(const std::string& problem = "is damaged") const;

  StoredBytes input_;
  Decompress decompress_;
  uint64_t first_wanted_ = 0;
  uint64_t end_wanted_ = 0;
  uint64_t base_offset_ = 0;
  std::string_view records_;
  Buffer inflated_;
};

}  // namespace bulkhead::load
