#include "parquet/chunk_writer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "column/value_text.h"
#include "parquet/encoders.h"

namespace bulkhead::parquet {
namespace {

// A page stays in the CPU's cache from being encoded to being compressed.
constexpr size_t kPageLevels = 32768;
constexpr size_t kPageStringBytes = size_t{320} << 10;
// Fewer values or bytes than these would gain less than the headers of an encoding or a codec take.
constexpr size_t kLeastEncodedValues = 32;
constexpr size_t kLeastCompressedBytes = 512;

template <class T>
constexpr bool kHasDeltas = std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>;

template <class T>
bool IsTiny(std::span<const T> values) {
  if (values.size_bytes() >= kLeastCompressedBytes) return false;
  size_t bytes = 0;
  if constexpr (std::is_same_v<T, StringRef>) {
    for (const StringRef& value : values) bytes += value.size();
  }
  return bytes < kLeastCompressedBytes;
}

template <class T>
void AppendPlain(Type type, std::span<const T> values, Array<uint8_t>& out) {
  if (values.empty()) return;
  if (type.kind != TypeKind::kBoolean) {
    std::memcpy(out.Extend(values.size_bytes()), values.data(), values.size_bytes());
    return;
  }
  const size_t size = (values.size() + 7) / 8;
  uint8_t* bits = out.Extend(size);
  std::fill_n(bits, size, 0);
  for (size_t index = 0; index < values.size(); ++index) bits[index / 8] |= (values[index] != 0 ? 1 : 0) << index % 8;
}

void AppendPlain(Type type, std::span<const Int128> values, Array<uint8_t>& out) {
  for (const Int128 value : values) {
    if (type.kind == TypeKind::kDecimal) {
      StoreUnaligned(out.Extend(sizeof value), SwapBytes(value));
      continue;
    }
    char* digits = reinterpret_cast<char*>(out.Extend(sizeof(uint32_t) + mysql::kMaxValueTextBytes)) + sizeof(uint32_t);
    const char* end = mysql::WriteExact(digits, value, 0);
    StoreUnaligned(digits - sizeof(uint32_t), static_cast<uint32_t>(end - digits));
    out.Resize(reinterpret_cast<const uint8_t*>(end) - out.data());
  }
}

void AppendPlain(Type /*type*/, std::span<const StringRef> values, Array<uint8_t>& out) {
  constexpr size_t kFetchedAhead = 16;
  size_t bytes = 0;
  for (const StringRef& value : values) bytes += sizeof(uint32_t) + value.size();
  uint8_t* next = out.Extend(bytes + sizeof(StringRef));
  for (size_t index = 0; index < values.size(); ++index) {
    __builtin_prefetch(values[std::min(index + kFetchedAhead, values.size() - 1)].data());
    const StringRef& value = values[index];
    // It starts with its size, and then with its text if that is inline.
    StoreUnaligned(next, value);
    if (!value.is_inline()) std::memcpy(next + sizeof(uint32_t), value.data(), value.size());
    next += sizeof(uint32_t) + value.size();
  }
  out.Resize(next - out.data());
}

// How many levels from `first` make a page of plain strings. `values` starts at that page.
size_t LevelsThatFit(const Levels& levels, size_t first, size_t most, const StringRef* values) {
  size_t count = 0;
  for (size_t bytes = 0; count < most && bytes < kPageStringBytes; ++count) {
    if (levels.HasValue(first + count)) bytes += sizeof(uint32_t) + values++->size();
  }
  return count;
}

// The largest dictionary that, with its codes, is clearly smaller than `bits` for each value.
size_t EntriesWorthTrying(size_t count, size_t entry_bytes, double bits) {
  size_t best = 0;
  for (size_t code_bits = 1; code_bits <= 20; ++code_bits) {
    const double spare_bits = (0.9 * bits - static_cast<double>(code_bits)) * static_cast<double>(count);
    if (spare_bits <= 0) break;
    best = std::max(best, std::min(size_t{1} << code_bits, static_cast<size_t>(spare_bits) / (8 * entry_bytes)));
  }
  return std::min(best, count / 2);
}

}  // namespace

size_t Levels::CountValues(size_t first, size_t count) const {
  const auto add = [](uint32_t total, uint8_t valid) { return total + valid; };
  return valid_ == nullptr ? count : Fold(count, 0U, add, valid_ + first);
}

size_t Levels::RowStartFrom(size_t index) const {
  if (repetitions_.most == 0) return index;
  return std::find(repetitions_.levels + index, repetitions_.levels + count_, 0) - repetitions_.levels;
}

void Levels::AppendTo(Array<uint8_t>& page, size_t first, size_t count) const {
  for (const auto [levels, most] : {repetitions_, definitions_}) {
    if (most == 0) continue;
    page.Extend(sizeof(uint32_t));
    const size_t start = page.size();
    levels == nullptr ? AppendRepeat(most, count, page)
                      : AppendHybrid(std::span(levels + first, count), std::bit_width(most), page);
    StoreUnaligned(&page[start - sizeof(uint32_t)], static_cast<uint32_t>(page.size() - start));
  }
}

ChunkWriter::ChunkWriter(WriteBytes write, WorkContext& context)
    : pages_(std::move(write), context), dictionary_(context), present_(context.memory()) {}

WrittenChunk ChunkWriter::Write(Type type, const void* values, const Levels& levels) {
  switch (LaneOf(type)) {
    case Lane::kI8:
      return WriteAs<int32_t>(type, static_cast<const int8_t*>(values), levels);
    case Lane::kI16:
      return WriteAs<int32_t>(type, static_cast<const int16_t*>(values), levels);
    case Lane::kI32:
      return WriteAs<int32_t>(type, static_cast<const int32_t*>(values), levels);
    case Lane::kI64:
      return WriteAs<int64_t>(type, static_cast<const int64_t*>(values), levels);
    case Lane::kI128:
      return WriteAs<Int128>(type, static_cast<const Int128*>(values), levels);
    case Lane::kF32:
      return WriteAs<float>(type, static_cast<const float*>(values), levels);
    case Lane::kF64:
      return WriteAs<double>(type, static_cast<const double*>(values), levels);
    default:
      return WriteAs<StringRef>(type, static_cast<const StringRef*>(values), levels);
  }
}

template <class Stored, class Given>
WrittenChunk ChunkWriter::WriteAs(Type type, const Given* given, const Levels& levels) {
  if constexpr (std::is_same_v<Stored, Given>) {
    if (levels.all_have_values()) return WritePages(type, std::span(given, levels.size()), levels);
  }
  present_.Resize(0);
  auto* present = reinterpret_cast<Stored*>(present_.Extend(levels.size() * sizeof(Stored)));
  size_t count = 0;
  for (size_t index = 0; index < levels.size(); ++index) {
    present[count] = given[index];
    count += levels.HasValue(index) ? 1 : 0;
  }
  return WritePages(type, std::span<const Stored>(present, count), levels);
}

template <class T>
Encoding ChunkWriter::ChooseEncoding(Type type, std::span<const T> values) {
  if (values.size() < kLeastEncodedValues || type.kind == TypeKind::kBoolean) return Encoding::kPlain;
  Encoding otherwise = Encoding::kPlain;
  size_t max_entries = values.size() / 2;
  if constexpr (kHasDeltas<T>) {
    if (const double bits = EstimateDeltaBits(values); bits < 7 * sizeof(T)) {
      otherwise = Encoding::kDelta;
      max_entries = EntriesWorthTrying(values.size(), sizeof(T), bits);
    }
  }
  return max_entries > 0 && dictionary_.Build(values, max_entries) ? Encoding::kDictionary : otherwise;
}

template <class T>
WrittenChunk ChunkWriter::WritePages(Type type, std::span<const T> values, const Levels& levels) {
  ChunkLayout chunk{.codec = IsTiny(values) ? Codec::kNone : Codec::kZstd, .encoding = ChooseEncoding(type, values)};
  ColumnBounds bounds;
  if (chunk.encoding == Encoding::kDictionary) {
    AppendPlain(type, dictionary_.entries<T>(), pages_.Start());
    bounds.Add(dictionary_.entries<T>());
    pages_.Finish(PageType::kDictionary, dictionary_.entries<T>().size(), chunk);
  }
  for (size_t first = 0, first_value = 0; first < levels.size();) {
    size_t count = std::min(kPageLevels, levels.size() - first);
    if constexpr (std::is_same_v<T, StringRef>) {
      if (chunk.encoding == Encoding::kPlain) count = LevelsThatFit(levels, first, count, values.data() + first_value);
    }
    count = levels.RowStartFrom(first + count) - first;
    const std::span<const T> in_page = values.subspan(first_value, levels.CountValues(first, count));
    Array<uint8_t>& page = pages_.Start();
    levels.AppendTo(page, first, count);
    if (chunk.encoding == Encoding::kDictionary) {
      *page.Extend(1) = static_cast<uint8_t>(dictionary_.code_bits());
      AppendHybrid(dictionary_.codes().subspan(first_value, in_page.size()), dictionary_.code_bits(), page);
    } else {
      if (chunk.encoding == Encoding::kPlain) {
        AppendPlain(type, in_page, page);
      } else if constexpr (kHasDeltas<T>) {
        AppendDeltas(in_page, page);
      }
      bounds.Add(in_page);
    }
    pages_.Finish(PageType::kData, count, chunk);
    first += count;
    first_value += in_page.size();
  }
  return {chunk, bounds.Finish(levels.size() - values.size())};
}

}  // namespace bulkhead::parquet
