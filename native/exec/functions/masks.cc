// Hiding or overwriting part of a string.
#include "common/simd.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

// Writes as many bytes as the text has.
void Hide(Call& call, Text text, char* out, char upper, char lower, char digit) {
  const auto hidden = [=](char byte) {
    const auto is_among = [=](char first, int count) { return static_cast<uint8_t>(byte - first) < count; };
    return is_among('A', 26) ? upper : is_among('a', 26) ? lower : is_among('0', 10) ? digit : byte;
  };
  InParts(call, text, [&](Text part) { Map(part.size(), out + (part.data() - text.data()), hidden, part.data()); });
}

MaybeText Mask(Call& call, Text text, Text upper, Text lower, Text digit) {
  if (upper.empty()) upper = "X";
  if (lower.empty()) lower = "x";
  if (digit.empty()) digit = "n";
  if (static_cast<uint8_t>(upper[0] | lower[0] | digit[0]) >= 0x80)
    return call.Fail(ErrorKind::kInvalid, "MASK puts in only ASCII characters");
  char* out = call.Allocate(text.size());
  Hide(call, text, out, upper[0], lower[0], digit[0]);
  return Text(out, text.size());
}

template <bool kIsFirst>
MaybeText MaskSome(Call& call, Text text, int64_t count) {
  if (count < 0) return call.Fail(ErrorKind::kInvalid, "The number of characters to mask cannot be negative");
  const size_t cut = SkipCodePoints(text, kIsFirst ? count : std::max<int64_t>(CountCodePoints(text) - count, 0));
  char* out = call.Allocate(text.size());
  Write(out, text);
  Hide(call, kIsFirst ? text.substr(0, cut) : text.substr(cut), out + (kIsFirst ? 0 : cut), 'X', 'x', 'n');
  return Text(out, text.size());
}

// The start counts characters from 0.
MaybeText Overwrite(Call& call, Text text, Text replacement, int64_t start, int64_t length) {
  const size_t first = SkipCodePoints(text, start);
  if (start < 0 || length < 0 || first == text.size()) return std::nullopt;
  const Text after = text.substr(first + SkipCodePoints(text.substr(first), length));
  const size_t size = first + replacement.size() + after.size();
  if (size > std::max(text.size(), replacement.size()) + kMaxStringGrowthBytes) return FailToGrow(call, "sub_replace");
  char* out = call.Allocate(size);
  return Text(out, Write(Write(Write(out, text.substr(0, first)), replacement), after));
}

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<Mask>>("mask", kPerByteMayFail),
    RowFunction<KernelOf<MaskSome<true>>>("mask_first_n", kPerByteMayFail),
    RowFunction<KernelOf<MaskSome<false>>>("mask_last_n", kPerByteMayFail),
    RowFunction<KernelOf<Overwrite>>("sub_replace", kPerByteMayFail),
    RowFunction<decltype([](Call& call, Text text, Text replacement, int64_t start) {
      return Overwrite(call, text, replacement, start, CountCodePoints(replacement));
    })>("sub_replace_as_many", kPerByteMayFail),
};

}  // namespace
}  // namespace bulkhead
