// Functions that cut, join and make arrays and maps.
#include "exec/functions/arrays.h"
#include "exec/functions/forms.h"
#include "exec/functions/json_documents.h"
#include "exec/functions/size_limited.h"
#include "nested/map_builder.h"

namespace bulkhead {
namespace {

using packed::List;

struct Slice : ListKernel {
  using ListKernel::ListKernel;

  Text operator()(Call& call, Text array, int64_t offset, int64_t length) {
    const List list(array);
    const int64_t size = list.size();
    if (offset == 0 || offset > size || offset < -size || length <= 0) return {};
    const int64_t first = offset > 0 ? offset - 1 : size + offset;
    out.Start(list.lane());
    out.AddRange(list, first, std::min(length, size - first));
    return out.Finish(call);
  }
};

struct Joining : ListKernel {
  using ListKernel::ListKernel;

  void Append(Call& call, Text array) {
    call.CountWork(array.size());
    const List list(array);
    if (out.size() == 0) out.Start(list.lane());
    out.AddRange(list, 0, list.size());
  }
};

struct Concat : Joining {
  using Joining::Joining;

  MaybeText operator()(Call& call, Rest<Text> arrays) {
    out.Start(Lane::kString);
    for (size_t index = 0; index < arrays.size(); ++index) {
      const MaybeText array = arrays[index];
      if (!array) return std::nullopt;
      Append(call, *array);
    }
    return out.Finish(call);
  }
};

struct Flatten : Joining {
  using Joining::Joining;

  Text operator()(Call& call, Text array) {
    const List arrays(array);
    out.Start(Lane::kString);
    for (uint32_t index = 0; index < arrays.size(); ++index) Append(call, arrays.Bytes(index));
    return out.Finish(call);
  }
};

struct Reverse : ListKernel {
  using ListKernel::ListKernel;

  Text operator()(Call& call, Text array) {
    const List list(array);
    places.Resize(list.size());
    for (uint32_t at = 0; at < list.size(); ++at) places[at] = list.size() - 1 - at;
    return Picked(call, list, places);
  }
};

// A NULL of the mask has the byte 0, as false has.
struct Filter : ListKernel {
  using ListKernel::ListKernel;

  Text operator()(Call& call, Text array, Text truths) {
    const List mask(truths);
    return Filtered(call, List(array), [&](uint32_t at) { return at < mask.size() && mask.Raw<int8_t>(at) != 0; });
  }
};

struct Repeat : ListKernel {
  using ListKernel::ListKernel;

  MaybeText operator()(Call& call, Text element, int64_t count) {
    const packed::Item item = OnlyItem(element);
    const size_t each = element.size() - packed::kHeaderBytes;
    if (count > static_cast<int64_t>((packed::kMaxBytes - packed::kHeaderBytes) / each)) return FailForSize(call);
    out.Start(List(element).lane());
    for (; count > 0; --count, call.CountWork(each)) AddItem(out, item);
    return out.Finish(call);
  }
};

// From `start` to `stop`, both included.
struct Sequence {
  Sequence(const plan::Expr& /*call*/, WorkContext& context) : values(context.memory()) {}

  MaybeText operator()(Call& call, int64_t start, int64_t stop, int64_t step) {
    if (step == 0 || (step > 0 ? start > stop : start < stop)) return Text();
    const Int128 count = (Int128{stop} - start) / step + 1;
    if (count >= packed::kMaxBytes / sizeof(int64_t)) return FailForSize(call);
    values.Resize(static_cast<size_t>(count));
    call.CountWork(values.size());
    auto next = static_cast<uint64_t>(start);
    for (int64_t& value : values) value = static_cast<int64_t>(std::exchange(next, next + static_cast<uint64_t>(step)));
    return packed::MakeList(call, std::span<const int64_t>(values.data(), values.size()));
  }

  Array<int64_t> values;
};

struct Split : ListKernel {
  using ListKernel::ListKernel;

  Text operator()(Call& call, Text text, Text delimiter) {
    if (delimiter.size() == 1 && text.size() <= kPartBytes) return AtByte(call, text, delimiter[0]);
    out.Start(Lane::kString);
    if (text.empty() || !delimiter.empty()) {
      for (size_t start = 0; start <= text.size(); call.CountWork(1)) {
        const size_t end = text.empty() ? 0 : std::min(Find(call, text, delimiter, start), text.size());
        out.AddBytes(text.substr(start, end - start));
        start = end + std::max<size_t>(delimiter.size(), 1);
      }
    } else {
      ForEachCharacter(call, text, [&](Text character) { out.AddBytes(character); });
    }
    return out.Finish(call);
  }

  // Pieces are too short for a branch at each to be foreseen, so every byte is written, and a delimiter overwritten.
  static Text AtByte(Call& call, Text text, char delimiter) {
    uint32_t cuts = 0;
    for (const char byte : text) cuts += byte == delimiter ? 1 : 0;
    const size_t fixed_bytes = packed::kHeaderBytes + (cuts + size_t{1}) * sizeof(uint32_t);
    const size_t size = fixed_bytes + text.size() - cuts;
    char* start = call.Allocate(size + 1);
    packed::WriteHeader(start, cuts + size_t{1}, Lane::kString);
    char* end = start + packed::kHeaderBytes;
    char* bytes = start + fixed_bytes;
    uint32_t written = 0;
    for (const char byte : text) {
      const auto is_cut = static_cast<uint32_t>(byte == delimiter);
      bytes[written] = byte;
      StoreUnaligned(end, written);
      written += 1 - is_cut;
      end += is_cut * sizeof(uint32_t);
    }
    StoreUnaligned(end, written);
    return {start, size};
  }
};

struct Join : BuildingKernel {
  using BuildingKernel::BuildingKernel;

  // A NULL element is left out, unless there is a stand-in.
  MaybeText operator()(Call& call, Text array, Text separator, Rest<Text> rest) {
    const MaybeText stand_in = rest.size() > 0 ? rest[0] : std::nullopt;
    if (rest.size() > 0 && !stand_in) return std::nullopt;
    const List list(array);
    bool is_first = true;
    out.Clear();
    for (uint32_t index = 0; index < list.size(); ++index) {
      const MaybeText piece = list.IsNull(index) ? stand_in : list.Bytes(index);
      if (!piece) continue;
      if (!std::exchange(is_first, false)) out.Append(separator);
      out.Append(*piece);
      call.CountWork(1 + separator.size() + piece->size());
      if (out.size() > packed::kMaxBytes) return call.Fail(ErrorKind::kLimitExceeded, "ARRAY_JOIN gives at most 16 MB");
    }
    return out.MoveTo(call);
  }
};

// The keys or the values of a JSON object, or the items of an array. NULL for any other text.
template <char kOpening, bool kGivesKeys>
struct JsonMembers : ListKernel {
  JsonMembers(const plan::Expr& call, WorkContext& context) : ListKernel(call, context), compact(context) {}

  MaybeText operator()(Call& call, Text document) {
    const MaybeText container = ValidJson(call, document);
    if (!container || container->front() != kOpening) return std::nullopt;
    out.Start(Lane::kString);
    AllMembers(call, *container, [&](Text key, Text value) {
      compact.Clear();
      if (!kGivesKeys) AppendCompact(call, value, compact);
      out.AddBytes(kGivesKeys ? Unquoted(call, key) : compact.view());
      return true;
    });
    return out.Finish(call);
  }

  TextBuilder compact;
};

template <uint32_t kIndex>
struct Half {
  [[gnu::flatten]] Text operator()(Call& /*call*/, Text map) const {
    const List halves(map);
    return halves.size() == 2 ? halves.Bytes(kIndex) : Text();
  }
};

struct MapFromArrays {
  MapFromArrays(const plan::Expr& /*call*/, WorkContext& context) : out(context.memory()), pacer(&context) {}

  MaybeText operator()(Call& call, Text keys, Text values) {
    if (List(keys).size() != List(values).size())
      return call.Fail(ErrorKind::kInvalid, "A MAP needs as many keys as values");
    return call.Keep(out.Make(keys, values, pacer));
  }

  packed::MapBuilder out;
  packed::Pacer pacer;
};

struct MapOfDistinctKeys {
  Text operator()(Call& call, Text keys, Text values) { return packed::MakeMap(call, keys, values); }
};

const ScalarFunctions kFunctions{
    RowFunction<decltype([](Call&, Text array) -> int64_t { return List(array).size(); })>(
        "array_size",
        [] {
          return FunctionTraits{.cost = 3, .bounds = Range{0, 1 << 28}};
        }),
    RowFunction<Half<0>>("map_keys", Costs<3>{}),
    RowFunction<Half<1>>("map_values", Costs<3>{}),
    RowFunction<SizeLimited<MapFromArrays>>("map_from_arrays", kCostlyMayFail),
    RowFunction<SizeLimited<MapOfDistinctKeys>>("map_of_distinct_keys", kPerByteMayFail),
    RowFunction<Slice>("array_slice", kPerByte),
    RowFunction<SizeLimited<Concat>>("array_concat", kPerByteMayFail),
    RowFunction<SizeLimited<Flatten>>("array_flatten", kPerByteMayFail),
    RowFunction<Reverse>("array_reverse", kPerByte),
    RowFunction<Filter>("array_filter", kPerByte),
    RowFunction<SizeLimited<Repeat>>("array_repeat", kPerByteMayFail),
    RowFunction<Sequence>("array_generate", kPerByteMayFail),
    RowFunction<SizeLimited<Split>>("split_by_string", kCostlyMayFail),
    RowFunction<Join>("array_join", kCostlyMayFail),
    RowFunction<SizeLimited<JsonMembers<'[', false>>>("json_array_items", kCostlyMayFail),
    RowFunction<SizeLimited<JsonMembers<'{', true>>>("json_member_keys", kCostlyMayFail),
    RowFunction<SizeLimited<JsonMembers<'{', false>>>("json_member_values", kCostlyMayFail),
};

}  // namespace
}  // namespace bulkhead
