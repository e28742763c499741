#include "load/topic/record_batches.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/error.h"
#include "common/snappy.h"
#include "load/load_limits.h"

namespace bulkhead::load {
namespace {

// Places in a batch, counted from the end of its length.
constexpr size_t kAttributesAt = 9;
constexpr size_t kRecordsAt = 49;
constexpr uint32_t kCodecMask = 7;
constexpr uint32_t kSnappy = 2;
constexpr uint32_t kLastCodec = 4;
// Java's producer frames snappy's blocks, and librdkafka sends one bare.
constexpr std::string_view kSnappyFrame = "\x82SNAPPY";
constexpr size_t kSnappyFrameBytes = 16;
constexpr size_t kStepBytes = size_t{64} << 10;

uint64_t BigEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

std::optional<uint64_t> TakeUnsigned(std::string_view& from) {
  uint64_t number = 0;
  for (size_t at = 0; at < std::min<size_t>(from.size(), 10); ++at) {
    const auto byte = static_cast<uint8_t>(from[at]);
    number |= uint64_t{byte & 0x7FU} << (7 * at);
    if (byte >= 0x80) continue;
    from.remove_prefix(at + 1);
    return number;
  }
  return std::nullopt;
}

}  // namespace

RecordBatches::RecordBatches(std::unique_ptr<ByteSource> source, std::string name, Decompress decompress,
                             WorkContext& context)
    : input_(std::move(source), std::move(name), context), decompress_(decompress) {
  const std::string_view range = Take(16);
  first_wanted_ = BigEndian(range.substr(0, 8));
  end_wanted_ = BigEndian(range.substr(8));
}

std::optional<Message> RecordBatches::Next() {
  for (;;) {
    while (records_.empty()) {
      if (!NextBatch()) return std::nullopt;
    }
    const int64_t length = TakeVarint(records_);
    std::string_view record = TakeBytes(records_, length);
    // Its attributes and its time.
    TakeBytes(record, 1);
    TakeVarint(record);
    const uint64_t offset = base_offset_ + TakeVarint(record);
    const int64_t key_bytes = TakeVarint(record);
    TakeBytes(record, std::max<int64_t>(key_bytes, 0));
    const int64_t value_bytes = TakeVarint(record);
    if (value_bytes > 0 && offset >= first_wanted_ && offset < end_wanted_) {
      return Message{offset, TakeBytes(record, value_bytes)};
    }
  }
}

bool RecordBatches::NextBatch() {
  input_.context().Checkpoint();
  if (input_.Peek(1).empty()) return false;
  base_offset_ = BigEndian(Take(8));
  const uint64_t length = BigEndian(Take(4));
  if (length < kRecordsAt) Fail();
  if (length > kMaxCompressedBlockBytes) Fail("is too large");
  const std::string_view batch = Take(length);
  records_ = batch.substr(kRecordsAt);
  const uint32_t codec = BigEndian(batch.substr(kAttributesAt, 2)) & kCodecMask;
  if (codec > kLastCodec) Fail("has a compression that is not supported");
  if (codec != 0) Inflate(codec);
  return true;
}

void RecordBatches::Inflate(uint32_t codec) {
  size_t size = 0;
  if (codec != kSnappy) {
    const auto source = decompress_(std::make_unique<HeldBytes>(records_), input_.name(), input_.context());
    for (size_t read = 1; read > 0; size += read) {
      Grow(size, kStepBytes);
      read = source->Read({inflated_.as<char>() + size, kStepBytes});
    }
  } else if (records_.starts_with(kSnappyFrame)) {
    TakeBytes(records_, kSnappyFrameBytes);
    while (!records_.empty()) {
      const auto length = static_cast<int64_t>(BigEndian(TakeBytes(records_, 4)));
      InflateSnappy(TakeBytes(records_, length), size);
    }
  } else {
    InflateSnappy(records_, size);
  }
  records_ = {inflated_.as<char>(), size};
}

void RecordBatches::InflateSnappy(std::string_view block, size_t& size) {
  input_.context().Checkpoint();
  std::string_view header = block;
  const std::optional<uint64_t> length = TakeUnsigned(header);
  if (!length) Fail();
  Grow(size, *length);
  if (!DecodeSnappy(block, {inflated_.as<char>() + size, *length})) Fail();
  size += *length;
}

void RecordBatches::Grow(size_t used, size_t more) {
  if (more > kMaxCompressedBlockBytes - used) Fail("is too large");
  if (used + more <= inflated_.size()) return;
  Buffer larger(input_.context().memory(), std::max(used + more, 2 * used));
  if (used > 0) std::memcpy(larger.data(), inflated_.data(), used);
  inflated_ = std::move(larger);
}

std::string_view RecordBatches::Take(size_t count) {
  const std::string_view bytes = input_.Peek(count).substr(0, count);
  if (bytes.size() < count) Fail("is cut short");
  input_.Skip(count);
  return bytes;
}

int64_t RecordBatches::TakeVarint(std::string_view& from) const {
  const std::optional<uint64_t> zigzag = TakeUnsigned(from);
  if (!zigzag) Fail();
  return static_cast<int64_t>(*zigzag >> 1) ^ -static_cast<int64_t>(*zigzag & 1);
}

std::string_view RecordBatches::TakeBytes(std::string_view& from, int64_t count) const {
  if (static_cast<uint64_t>(count) > from.size()) Fail();
  const std::string_view bytes = from.substr(0, count);
  from.remove_prefix(count);
  return bytes;
}

void RecordBatches::Fail(const std::string& problem) const {
  throw Error(ErrorKind::kBadData,
              "The batch at offset " + std::to_string(base_offset_) + " of " + input_.name() + " " + problem);
}

}  // namespace bulkhead::load
