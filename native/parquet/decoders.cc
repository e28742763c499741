#include "parquet/decoders.h"

#include <algorithm>
#include <cstring>

#include "common/hash.h"
#include "parquet/thrift_writer.h"
#include "parquet/varint.h"

namespace bulkhead::parquet {
namespace {

constexpr int kMaxHeaderDepth = 4;
constexpr uint64_t kMaxDeltaBlockValues = 1 << 16;

// Where a field of the header (`outer` 0), or of one of its structures, goes.
int64_t* PlaceOf(PageHeader& header, int64_t outer, int64_t id) {
  const bool is_data = outer == 5;
  if (outer == 0 && id == 1) return &header.type;
  if (outer == 0 && id == 2) return &header.body_bytes;
  if (outer == 0 && id == 3) return &header.stored_bytes;
  if ((is_data || outer == 7) && id == 1) return &header.count;
  if ((is_data || outer == 7) && id == 2) return &header.encoding;
  return is_data && id == 3 ? &header.level_encoding : nullptr;
}

void ReadFields(Cursor& cursor, PageHeader& header, int64_t outer, int depth) {
  Require(depth < kMaxHeaderDepth);
  int64_t id = 0;
  while (const uint8_t start = cursor.Byte()) {
    id = start >> 4 == 0 ? static_cast<int16_t>(FromZigzag(cursor.Varint())) : id + (start >> 4);
    const int wire = start & 15;
    if (wire == ThriftWriter::kStruct) {
      ReadFields(cursor, header, depth == 0 && id > 0 ? id : -1, depth + 1);
    } else if (wire == ThriftWriter::kBinary) {
      cursor.Take(cursor.Varint());
    } else if (wire == ThriftWriter::kI32 || wire == ThriftWriter::kI64) {
      const int64_t value = FromZigzag(cursor.Varint());
      if (int64_t* place = PlaceOf(header, outer, id)) *place = value;
    } else {
      Require(wire == ThriftWriter::kTrue || wire == ThriftWriter::kFalse);
    }
  }
}

// Takes `padded_count` values, of which it gives the first `count`. The last run of a page may lack its padding.
template <class Take>
void Unpack(Cursor& cursor, size_t count, size_t padded_count, uint32_t width, Take take) {
  Require((count * width + 7) / 8 <= cursor.rest().size());
  const uint8_t* bytes = cursor.Take(std::min(padded_count / 8 * width, cursor.rest().size())).data();
  const uint64_t mask = width == 0 ? 0 : ~uint64_t{0} >> (64 - width);
  if (width <= 56) {
    for (size_t index = 0, bit = 0; index < count; ++index, bit += width) {
      take(index, LoadUnaligned<uint64_t>(bytes + bit / 8) >> bit % 8 & mask);
    }
    return;
  }
  for (size_t index = 0, bit = 0; index < count; ++index, bit += width) {
    take(index, static_cast<uint64_t>(LoadUnaligned<UInt128>(bytes + bit / 8) >> bit % 8) & mask);
  }
}

}  // namespace

uint64_t Cursor::Varint() {
  uint64_t value = 0;
  for (uint32_t shift = 0;; shift += 7) {
    Require(shift < 64);
    const uint8_t byte = Byte();
    value |= uint64_t{byte & 127U} << shift;
    if (byte < 128) return value;
  }
}

PageHeader ReadPageHeader(Cursor& cursor) {
  PageHeader header;
  ReadFields(cursor, header, 0, 0);
  return header;
}

template <class T>
void ReadHybrid(Cursor cursor, uint32_t width, std::span<T> out) {
  Require(width <= 8 * sizeof(T));
  while (!out.empty()) {
    const uint64_t header = cursor.Varint();
    Require(header > 1 && header <= UINT32_MAX);
    const bool is_packed = (header & 1) != 0;
    const size_t run = (header >> 1) * (is_packed ? 8 : 1);
    const size_t count = std::min(run, out.size());
    if (is_packed) {
      Unpack(cursor, count, run, width, [to = out.data()](size_t index, uint64_t value) { to[index] = value; });
    } else {
      uint64_t value = 0;
      std::memcpy(&value, cursor.Take((width + 7) / 8).data(), (width + 7) / 8);
      Require(value >> width == 0);
      std::fill_n(out.data(), count, value);
    }
    out = out.subspan(count);
  }
}

template <class T>
void ReadDeltas(Cursor cursor, std::span<T> out) {
  if (out.empty()) return;
  const uint64_t block_values = cursor.Varint();
  const uint64_t miniblocks = cursor.Varint();
  Require(block_values <= kMaxDeltaBlockValues && miniblocks > 0 && miniblocks <= block_values &&
          block_values % (32 * miniblocks) == 0 && cursor.Varint() == out.size());
  const size_t miniblock_values = block_values / miniblocks;
  auto last = static_cast<uint64_t>(FromZigzag(cursor.Varint()));
  out[0] = static_cast<T>(last);
  for (out = out.subspan(1); !out.empty();) {
    const auto least = static_cast<uint64_t>(FromZigzag(cursor.Varint()));
    for (const uint8_t width : cursor.Take(miniblocks)) {
      if (out.empty()) break;
      Require(width <= 64);
      const size_t count = std::min(miniblock_values, out.size());
      Unpack(cursor, count, miniblock_values, width,
             [to = out.data(), least, last](size_t index, uint64_t offset) mutable {
               last += least + offset;
               to[index] = static_cast<T>(last);
             });
      last = static_cast<uint64_t>(out[count - 1]);
      out = out.subspan(count);
    }
  }
}

template void ReadHybrid(Cursor, uint32_t, std::span<uint8_t>);
template void ReadHybrid(Cursor, uint32_t, std::span<uint32_t>);
template void ReadDeltas(Cursor, std::span<int32_t>);
template void ReadDeltas(Cursor, std::span<int64_t>);

}  // namespace bulkhead::parquet
