// Functions of bitmaps.
#include <charconv>

#include "common/text_cursor.h"
#include "exec/functions/forms.h"
#include "exec/functions/size_limited.h"
#include "exec/functions/text.h"
#include "exec/sketch/bitmap_algebra.h"
#include "exec/sketch/growing_bitmap.h"
#include "nested/packed.h"

namespace bulkhead {
namespace {

using bitmap::Chunk;
using bitmap::Operation;

constexpr Text kEmptyBitmap("\0", 1);

bool IsMember(Int128 value) { return value >= 0 && value <= UINT64_MAX; }

std::optional<uint64_t> ParseMember(Text text) {
  text = TrimBlanks(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() && error == std::errc() ? std::optional(value) : std::nullopt;
}

// NULL for what is no member.
template <class T>
struct Single {
  MaybeText operator()(Call& /*call*/, T given) {
    std::optional<uint64_t> value;
    if constexpr (std::is_same_v<T, Text>) {
      value = ParseMember(given);
    } else if (IsMember(given)) {
      value = static_cast<uint64_t>(given);
    }
    // So short a result is copied.
    return value ? MaybeText(bitmap::WriteSingle(*value, bytes.data())) : std::nullopt;
  }

  std::array<char, bitmap::kMostSingleBytes> bytes{};
};

const ScalarFunction& SingleForm(const plan::Expr& call) {
  const Type type = call.args[0].type;
  return type.is_string() ? Form<Single<Text>>() : IsWide(type) ? Form<Single<Int128>>() : Form<Single<int64_t>>();
}

struct Reading {
  Reading(const plan::Expr& /*call*/, WorkContext& context) : pacer(context) {}

  template <class Visit>
  void ForEachMember(Text bytes, Visit visit) {
    bitmap::Reader reader(bytes);
    for (Chunk chunk; reader.Next(chunk); pacer.Step(chunk.count))
      chunk.ForEach([&](uint16_t low) { visit(chunk.key << 16 | low); });
  }

  Pacer pacer;
};

// The base of a kernel that makes a bitmap of values in any order.
struct Gathering : Reading {
  Gathering(const plan::Expr& call, WorkContext& context)
      : Reading(call, context), arena(context.memory()), writer(context.memory()), keys(context.memory()) {}

  void Start() {
    set = {};
    arena.Reuse();
  }
  void Add(uint64_t value) {
    set.Add(value, arena, pacer);
    pacer.Step();
  }
  Text Finish(Call& call) {
    set.WriteTo(writer, keys, pacer);
    return writer.Finish(call);
  }

  bitmap::Growing set;
  StringArena arena;
  bitmap::Writer writer;
  Array<uint64_t> keys;
};

struct FromString : Gathering {
  using Gathering::Gathering;

  MaybeText operator()(Call& call, Text text) {
    Start();
    for (size_t at = 0; !text.empty() && at <= text.size();) {
      const size_t end = std::min(text.find(',', at), text.size());
      const std::optional<uint64_t> value = ParseMember(text.substr(at, end - at));
      if (!value) return std::nullopt;
      Add(*value);
      at = end + 1;
    }
    return Finish(call);
  }
};

struct FromArray : Gathering {
  using Gathering::Gathering;

  MaybeText operator()(Call& call, Text array) {
    Start();
    const packed::List list(array);
    for (uint32_t index = 0; index < list.size(); ++index) {
      const std::optional<Int128> value = list.Get<Int128>(index);
      if (!value || !IsMember(*value)) return std::nullopt;
      Add(static_cast<uint64_t>(*value));
    }
    return Finish(call);
  }
};

// Checks bytes from outside, and gives them their one form. Doris and StarRocks may also write a small set as a list.
struct FromBytes : Gathering {
  using Gathering::Gathering;

  MaybeText operator()(Call& call, Text bytes) {
    constexpr char kShortList = 5;
    constexpr char kLongList = 10;
    Start();
    if (bytes.starts_with(kShortList) || bytes.starts_with(kLongList))
      return AddList(bytes.substr(1), bytes[0] == kShortList ? 1 : 4) ? MaybeText(Finish(call)) : std::nullopt;
    try {
      const uint64_t stated = set.AddStored(bytes, arena, pacer);
      return stated == set.Count(pacer) ? MaybeText(Finish(call)) : std::nullopt;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadData) throw;
      return std::nullopt;
    }
  }

  bool AddList(Text bytes, size_t count_bytes) {
    uint32_t count = 0;
    bytes.copy(reinterpret_cast<char*>(&count), count_bytes);
    if (bytes.size() != count_bytes + count * sizeof(uint64_t)) return false;
    for (size_t at = count_bytes; at < bytes.size(); at += sizeof(uint64_t)) Add(LoadUnaligned<uint64_t>(&bytes[at]));
    return true;
  }
};

// Of the members from `least` up to `end`, skips some and keeps so many of the rest.
struct Subset : Gathering {
  using Gathering::Gathering;

  Text operator()(Call& call, Text bytes, Int128 least, Int128 end, Int128 skipped, Int128 kept) {
    Start();
    ForEachMember(bytes, [&](uint64_t value) {
      if (value < least || value >= end || kept <= 0) return;
      if (skipped > 0) {
        --skipped;
      } else {
        --kept;
        Add(value);
      }
    });
    return Finish(call);
  }
};

template <Operation kOperation>
struct Combined : Reading {
  Combined(const plan::Expr& call, WorkContext& context)
      : Reading(call, context), writer(context.memory()), scratch(context.memory()) {}

  // A union leaves out NULLs.
  MaybeText operator()(Call& call, Rest<Text> bitmaps) {
    MaybeText result;
    for (size_t index = 0; index < bitmaps.size(); ++index) {
      const MaybeText next = bitmaps[index];
      if (!next && kOperation != Operation::kOr) return std::nullopt;
      if (!next || !result) {
        result = next ? next : result;
        continue;
      }
      bitmap::Combine(kOperation, *result, *next, writer, pacer);
      scratch.Reuse();
      if (index + 1 == bitmaps.size()) return writer.Finish(call);
      result = writer.Finish(scratch);
    }
    return result ? MaybeText(call.Keep(*result)) : std::nullopt;
  }

  bitmap::Writer writer;
  StringArena scratch;
};

template <Operation kOperation>
struct CombinedCount : Reading {
  using Reading::Reading;

  int64_t operator()(Call& /*call*/, Text left, Text right) {
    return static_cast<int64_t>(bitmap::CountCombined(kOperation, left, right, pacer));
  }
};

struct Count : Reading {
  using Reading::Reading;

  int64_t operator()(Call& /*call*/, MaybeText bytes) {
    return static_cast<int64_t>(bitmap::Count(bytes.value_or(kEmptyBitmap), pacer));
  }
};

// A filter often asks one large bitmap about every row, so its chunks are listed once for each batch.
class Contains final : public Call {
 public:
  Contains(Scope& scope, const plan::Expr& call, const Nodes& args)
      : Call(scope, call, args, {.cost = 12}, Lane::kI8, false), chunks_(scope.context.memory()) {}

  static bool Accepts(const plan::Expr& call) {
    return call.type.kind == TypeKind::kBoolean && HasKinds(call, {TypeKind::kBinary, TypeKind::kLargeInt});
  }

 private:
  FlatColumn Compute(const Rows& rows) override {
    static constexpr std::array<Parameter, 2> kParameters{{{Lane::kString, true}, {Lane::kI128, true}}};
    uint8_t* valid = Start(rows, kParameters);
    const auto* bitmaps = ValuesOf<StringRef>(columns_[0]);
    const auto* values = ValuesOf<Int128>(columns_[1]);
    auto* out = static_cast<int8_t*>(results());
    const StringRef* listed = nullptr;
    for (uint32_t row = 0; row < rows.count; ++row) {
      out[row] = 0;
      if (valid[row] == 0 || !IsMember(values[row])) continue;
      if (listed == nullptr || !listed->HasSameWords(bitmaps[row])) {
        listed = &bitmaps[row];
        List(listed->view());
      }
      out[row] = Has(static_cast<uint64_t>(values[row])) ? 1 : 0;
    }
    return Finish(rows, valid);
  }

  void List(Text bytes) {
    chunks_.Resize(0);
    reader_.emplace(bytes);
    for (Chunk chunk; reader_->Next(chunk); CountWork(4)) *chunks_.Extend(1) = chunk;
  }

  [[nodiscard]] bool Has(uint64_t value) const {
    if (chunks_.size() == 0) return false;
    const Chunk* chunk = chunks_.data();
    for (size_t size = chunks_.size(); size > 1; size -= size / 2)
      chunk += chunk[size / 2].key <= value >> 16 ? size / 2 : 0;
    return chunk->key == value >> 16 && chunk->Contains(static_cast<uint16_t>(value));
  }

  // A chunk may point into it.
  std::optional<bitmap::Reader> reader_;
  Array<Chunk> chunks_;
};

template <bool kIsGreatest>
struct Extreme : Reading {
  using Reading::Reading;

  std::optional<Int128> operator()(Call& /*call*/, Text bytes) {
    bitmap::Reader reader(bytes);
    Chunk chunk;
    if (!reader.Next(chunk)) return std::nullopt;
    while (kIsGreatest && reader.Next(chunk)) pacer.Step();
    uint16_t extreme = kIsGreatest ? 0 : UINT16_MAX;
    chunk.ForEach([&](uint16_t low) { extreme = kIsGreatest ? low : std::min(extreme, low); });
    return chunk.key << 16 | extreme;
  }
};

struct ToString : Reading {
  ToString(const plan::Expr& call, WorkContext& context) : Reading(call, context), out(context) {}

  Text operator()(Call& call, Text bytes) {
    out.Clear();
    ForEachMember(bytes, [&](uint64_t value) {
      if (out.size() > kMaxRowBytes) {
        throw Error(ErrorKind::kLimitExceeded,
                    "BITMAP_TO_STRING gives at most " + std::to_string(kMaxRowBytes) + " bytes");
      }
      if (out.size() > 0) out.Append(',');
      std::array<char, 20> digits;
      out.Append({digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr});
    });
    return out.MoveTo(call);
  }

  TextBuilder out;
};

struct ToArray : Reading {
  ToArray(const plan::Expr& call, WorkContext& context) : Reading(call, context), out(context.memory()) {}

  MaybeText operator()(Call& call, Text bytes) {
    out.Start(Lane::kI64);
    bool fits = true;
    ForEachMember(bytes, [&](uint64_t value) {
      fits &= value <= INT64_MAX;
      out.Add(static_cast<int64_t>(value));
    });
    if (fits) return out.Finish(call);
    return call.Fail(ErrorKind::kOutOfRange, "A member of this BITMAP is too large for ARRAY<BIGINT>");
  }

  packed::Builder out;
};

const ScalarFunctions kFunctions{
    Overloaded<SingleForm>("bitmap_of"),
    RowFunction<decltype([](Call&, MaybeText bytes) { return bytes.value_or(kEmptyBitmap); })>("to_bitmap"),
    RowFunction<SizeLimited<FromString>>("bitmap_from_string", kCostlyMayFail),
    RowFunction<SizeLimited<FromArray>>("bitmap_from_array", kCostlyMayFail),
    RowFunction<SizeLimited<FromBytes>>("bitmap_from_bytes", kCostlyMayFail),
    RowFunction<Subset>("bitmap_subset", kCostly),
    RowFunction<Combined<Operation::kAnd>>("bitmap_and", kCostly),
    RowFunction<SizeLimited<Combined<Operation::kOr>>>("bitmap_or", kCostlyMayFail),
    RowFunction<SizeLimited<Combined<Operation::kXor>>>("bitmap_xor", kCostlyMayFail),
    RowFunction<Combined<Operation::kAndNot>>("bitmap_and_not", kCostly),
    RowFunction<CombinedCount<Operation::kAnd>>("bitmap_and_count", kCostly),
    RowFunction<CombinedCount<Operation::kOr>>("bitmap_or_count", kCostly),
    RowFunction<CombinedCount<Operation::kXor>>("bitmap_xor_count", kCostly),
    RowFunction<CombinedCount<Operation::kAndNot>>("bitmap_and_not_count", kCostly),
    RowFunction<Count>("bitmap_count", kPerByte),
    {"bitmap_contains", Contains::Accepts,
     [](Program& program, const plan::Expr& call, const Nodes& args) { return program.Make<Contains>(call, args); }},
    RowFunction<Extreme<false>>("bitmap_min", kPerByte),
    RowFunction<Extreme<true>>("bitmap_max", kPerByte),
    RowFunction<SizeLimited<ToString>>("bitmap_to_string", kCostlyMayFail),
    RowFunction<SizeLimited<ToArray>>("bitmap_to_array", kCostlyMayFail),
};

}  // namespace
}  // namespace bulkhead
