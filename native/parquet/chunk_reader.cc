#include "parquet/chunk_reader.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "column/block_encoder.h"
#include "column/clock.h"
#include "column/lanes.h"
#include "column/padded_string.h"
#include "column/text_values.h"
#include "common/duckdb_codecs.h"
#include "common/error.h"
#include "common/limits.h"
#include "common/simd.h"
#include "common/snappy.h"
#include "memory/array.h"
#include "parquet/decoders.h"

namespace bulkhead::parquet {
namespace {

// A page is decoded whole.
constexpr int64_t kMaxPageBytes = int64_t{32} << 20;
constexpr int64_t kMaxPageValues = int64_t{1} << 18;
// Decompressing a larger page takes more than a time slice.
constexpr size_t kQuickPageBytes = size_t{1} << 20;

template <class Enum>
bool Is(int64_t number, Enum value) {
  return number == static_cast<int64_t>(value);
}

bool IsAscii(std::span<const uint8_t> bytes) {
  const auto either = [](uint8_t seen, uint8_t byte) { return seen | byte; };
  return Fold(bytes.size(), uint8_t{0}, either, bytes.data()) < 0x80;
}

// Moves the first `present` values out to the rows that have one.
template <class T>
void Spread(std::span<T> values, size_t present, const uint8_t* valid) {
  for (size_t row = values.size(); row > present;) {
    --row;
    present -= valid[row];
    values[row] = valid[row] != 0 ? values[present] : T{};
  }
}

template <class T>
class ChunkReader {
 public:
  ChunkReader(const ChunkForm& form, Type type, const MemoryAccountPtr& owner, Query& query)
      : form_(form),
        owner_(owner),
        query_(query),
        page_(query.memory()),
        dictionary_page_(query.memory()),
        dictionary_(query.memory()),
        valid_(query.memory()),
        codes_(query.memory()),
        values_(query.memory()) {
    chunk_.type = type;
    if constexpr (kIsString) {
      encoder_ = NewStringEncoder(type, kBlockRows, kBlockStringBytes, query.memory());
    } else {
      encoder_ = NewNumberEncoder(type, kBlockRows, query.memory());
    }
  }

  ChunkPtr Read(Cursor pages, uint64_t rows) {
    for (bool is_first = true; rows > 0; is_first = false) {
      query_.Checkpoint();
      const PageHeader header = ReadPageHeader(pages);
      Require(header.count >= 0 && header.count <= kMaxPageValues);
      if (is_first && Is(header.type, PageType::kDictionary)) {
        Require(Is(header.encoding, Encoding::kPlain) || Is(header.encoding, Encoding::kOldDictionary));
        dictionary_.Resize(header.count);
        ReadPlain(Decompress(pages, header, dictionary_page_), {dictionary_.data(), dictionary_.size()});
        continue;
      }
      Require(Is(header.type, PageType::kData) && std::cmp_less_equal(header.count, rows));
      ReadData(Decompress(pages, header, page_), header);
      rows -= header.count;
    }
    Require(pages.rest().empty());
    if (encoder_->rows() > 0) chunk_.Add(encoder_->Finish(owner_));
    return std::make_shared<const Chunk>(std::move(chunk_));
  }

 private:
  static constexpr bool kIsString = std::is_same_v<T, StringRef>;
  static constexpr bool kHasDeltas = std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>;

  Cursor Decompress(Cursor& pages, const PageHeader& header, Array<uint8_t>& body) {
    Require(header.body_bytes > 0 && header.body_bytes <= kMaxPageBytes);
    const std::span<const uint8_t> stored = pages.Take(header.stored_bytes);
    body.Resize(0);
    body.Resize(header.body_bytes);
    size_t size = 0;
    const auto step = [&] {
      if (form_.codec == Codec::kZstd) {
        size = duckdb_zstd::ZSTD_decompress(body.data(), body.size(), stored.data(), stored.size());
      } else if (form_.codec == Codec::kSnappy) {
        const std::string_view block(reinterpret_cast<const char*>(stored.data()), stored.size());
        size = DecodeSnappy(block, {reinterpret_cast<char*>(body.data()), body.size()}).value_or(0);
      } else if (form_.codec == Codec::kNone && stored.size() == body.size()) {
        size = std::ranges::copy(stored, body.data()).out - body.data();
      }
      return false;
    };
    if (body.size() > kQuickPageBytes) {
      query_.RunSteps(step);
    } else {
      step();
    }
    Require(size == body.size());
    return Cursor({body.data(), size});
  }

  void ReadData(Cursor page, const PageHeader& header) {
    const auto rows = static_cast<size_t>(header.count);
    size_t present = rows;
    if (form_.is_optional) {
      Require(Is(header.level_encoding, Encoding::kRle));
      valid_.Resize(rows);
      ReadHybrid(Cursor(page.Take(LoadUnaligned<uint32_t>(page.Take(4).data()))), 1, std::span(valid_.data(), rows));
      const auto add = [](uint32_t total, uint8_t valid) { return total + valid; };
      present = Fold(rows, 0U, add, valid_.data());
    }
    const uint8_t* valid = present == rows ? nullptr : valid_.data();
    if (Is(header.encoding, Encoding::kDictionary) || Is(header.encoding, Encoding::kOldDictionary)) {
      ReadCodes(page, rows, present);
      if constexpr (kIsString) {
        Spread(std::span(codes_.data(), rows), present, valid);
        const std::span<const StringRef> entries(dictionary_.data(), dictionary_.size());
        Encode(rows, [&](size_t first, uint32_t count) {
          return encoder_->AppendCoded(entries, &codes_[first], valid == nullptr ? nullptr : valid + first, count);
        });
        return;
      }
      values_.Resize(rows);
      for (size_t index = 0; index < present; ++index) values_[index] = dictionary_[codes_[index]];
    } else {
      values_.Resize(rows);
      ReadValues(page, header.encoding, {values_.data(), present});
    }
    Spread(std::span(values_.data(), rows), present, valid);
    Encode(rows, [&](size_t first, uint32_t count) {
      return encoder_->Append({&values_[first], valid == nullptr ? nullptr : valid + first}, kLaneOf<T>, count);
    });
  }

  void ReadCodes(Cursor page, size_t rows, size_t present) {
    codes_.Resize(rows);
    if (present == 0) return;
    const uint8_t width = page.Byte();
    ReadHybrid(page, width, std::span(codes_.data(), present));
    const auto greater = [](uint32_t most, uint32_t code) { return std::max(most, code); };
    Require(Fold(present, 0U, greater, codes_.data()) < dictionary_.size());
  }

  void ReadValues(Cursor page, int64_t encoding, std::span<T> out) const {
    if (Is(encoding, Encoding::kPlain)) return ReadPlain(page, out);
    Require(kHasDeltas && form_.physical != Physical::kBoolean && Is(encoding, Encoding::kDelta));
    if constexpr (kHasDeltas) ReadDeltas(page, out);
    CheckDates(out);
  }

  // Strings borrow from the page.
  void ReadPlain(Cursor page, std::span<T> out) const {
    if (out.empty()) return;
    if constexpr (kIsString) {
      const bool needs_check = chunk_.type.kind == TypeKind::kString && !IsAscii(page.rest());
      for (size_t index = 0; index < out.size(); ++index) {
        if (index % kBatchRows == 0) query_.Checkpoint();
        const std::span<const uint8_t> bytes = page.Take(LoadUnaligned<uint32_t>(page.Take(4).data()));
        const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        Require(!needs_check || IsUtf8(text));
        out[index] = PaddedString(text);
      }
    } else if (form_.physical == Physical::kBoolean) {
      const uint8_t* bits = page.Take((out.size() + 7) / 8).data();
      for (size_t index = 0; index < out.size(); ++index) out[index] = bits[index / 8] >> index % 8 & 1;
    } else {
      std::memcpy(out.data(), page.Take(out.size_bytes()).data(), out.size_bytes());
      if constexpr (std::is_same_v<T, Int128>) std::ranges::transform(out, out.begin(), SwapBytes);
      CheckDates(out);
    }
  }

  void CheckDates(std::span<const T> values) const {
    const TypeKind kind = chunk_.type.kind;
    if (values.empty() || (kind != TypeKind::kDate && kind != TypeKind::kDateTime)) return;
    const int64_t day = kind == TypeKind::kDate ? 1 : kMicrosPerDay;
    const Range allowed{kFirstDay * day, (kLastDay + 1) * day - 1};
    Require(allowed.Contains(MeasureRange(kLaneOf<T>, values.data(), values.size())));
  }

  // `append` gives the encoder some rows, and returns how many it took.
  template <class Append>
  void Encode(size_t rows, const Append& append) {
    for (size_t first = 0; first < rows;) {
      query_.Checkpoint();
      const auto count = static_cast<uint32_t>(std::min<size_t>(kBatchRows, rows - first));
      const uint32_t taken = append(first, count);
      if (taken < count) chunk_.Add(encoder_->Finish(owner_));
      first += taken;
    }
  }

  const ChunkForm& form_;
  const MemoryAccountPtr& owner_;
  Query& query_;
  std::unique_ptr<std::conditional_t<kIsString, StringBlockEncoder, BlockEncoder>> encoder_;
  Chunk chunk_;
  Array<uint8_t> page_;
  Array<uint8_t> dictionary_page_;
  Array<T> dictionary_;
  Array<uint8_t> valid_;
  Array<uint32_t> codes_;
  Array<T> values_;
};

}  // namespace

ChunkPtr ReadChunk(std::span<const uint8_t> pages, const ChunkForm& form, Type type, uint64_t rows,
                   const MemoryAccountPtr& owner, Query& query) {
  if (form.physical != PhysicalOf(type) || type.kind == TypeKind::kLargeInt) return nullptr;
  const auto read = [&]<class T>(T) { return ChunkReader<T>(form, type, owner, query).Read(Cursor(pages), rows); };
  try {
    switch (form.physical) {
      case Physical::kInt64:
        return read(int64_t{});
      case Physical::kFloat:
        return read(float{});
      case Physical::kDouble:
        return read(double{});
      case Physical::kBytes:
        return read(StringRef{});
      case Physical::kFixedBytes:
        return read(Int128{});
      default:
        return read(int32_t{});
    }
  } catch (const Declined&) {
    return nullptr;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfRange) throw;
    return nullptr;
  }
}

}  // namespace bulkhead::parquet
