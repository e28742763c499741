// MIN and MAX.
#include <algorithm>
#include <cstring>

#include "common/simd.h"
#include "exec/aggregate/folding.h"
#include "exec/expr/order.h"

namespace bulkhead {
namespace {

// Maps values to unsigned numbers in such an order that the wanted one is the largest.
template <class T>
struct Extreme {
  using Result = T;
  using State = Unsigned<std::conditional_t<kIsInteger<T>, T, int64_t>>;
  static constexpr State kSign = State{1} << (8 * sizeof(State) - 1);

  // All ones for MIN.
  State flip = 0;

  [[nodiscard]] State Lift(T value) const {
    if constexpr (kIsInteger<T>) {
      return static_cast<State>(value) ^ kSign ^ flip;
    } else {
      return OrderedBits(value) ^ flip;
    }
  }
  static State Combine(State left, State right) { return left > right ? left : right; }
  [[nodiscard]] T Lower(State state) const {
    if constexpr (kIsInteger<T>) {
      return static_cast<T>(state ^ flip ^ kSign);
    } else {
      return FromOrderedBits(state ^ flip);
    }
  }
};

template <class Result>
class NumberExtreme final : public Folding<Extreme<Result>> {
 public:
  using State = typename Extreme<Result>::State;

  explicit NumberExtreme(bool is_min) : Folding<Extreme<Result>>({is_min ? ~State{0} : 0}), is_min_(is_min) {}

  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& /*strings*/) const override {
    const Extreme<Result> rule = this->rule();
    const uint32_t count = batch.rows().count;
    if constexpr (kIsInteger<Result>) {
      const Range range = argument.shape().range;
      if (rule.Lift(static_cast<Result>(is_min_ ? range.min : range.max)) <= LoadUnaligned<State>(group) &&
          Range::Of<Result>().Contains(range)) {
        return;
      }
    }
    this->WithLiveInput(argument, batch, [&]<class T>(const T* values, const uint8_t* counted) {
      if constexpr (!kIsInteger<T>) {
        const auto best = LoadUnaligned<State>(group);
        if (best != 0 && !MayBeat(values, count, rule.Lower(best))) return;
      }
      counted = MaskOrOnes(counted);
      if (std::memchr(counted, 1, count) == nullptr) return;
      // In the values' own width, which is what makes SIMD pay.
      using Bits = typename Extreme<T>::State;
      const Extreme<T> narrow{static_cast<Bits>(rule.flip)};
      const auto step = [=](Bits best, T value, uint8_t is_counted) {
        return Extreme<T>::Combine(best, narrow.Lift(value) & (Bits{0} - is_counted));
      };
      this->Add(group, rule.Lift(narrow.Lower(Fold(count, Bits{0}, step, values, counted))));
    });
  }

 private:
  // Much cheaper than ordering NaNs and zeros, and soon false for nearly every batch.
  bool MayBeat(const double* values, uint32_t count, double best) const {
    const auto at_least = [=](double value) { return value >= best ? 1L : 0L; };
    const auto at_most = [=](double value) { return value <= best ? 1L : 0L; };
    return (is_min_ ? Sum<int64_t>(count, at_least, values) : Sum<int64_t>(count, at_most, values)) < count;
  }

  bool is_min_;
};

class StringExtreme final : public Accumulator {
 public:
  explicit StringExtreme(bool is_min) : is_min_(is_min) {}

  [[nodiscard]] uint32_t words() const override { return sizeof(State) / sizeof(uint64_t); }

  void Update(Node& argument, const Rows& rows, uint64_t* groups, const uint32_t* offsets,
              StringArena& strings) const override {
    const FlatColumn column = argument.Eval(rows);
    for (uint32_t row = 0; row < rows.count; ++row) {
      if (column.valid == nullptr || column.valid[row] != 0)
        Offer(ValuesOf<StringRef>(column)[row], groups + offsets[row], strings);
    }
  }

  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& strings) const override {
    const FlatColumn column = argument.Eval(batch.rows());
    std::array<uint8_t, kBatchRows> both;
    const uint8_t* counted = IntersectMasks(column.valid, batch.live(), batch.rows().count, both.data());
    for (uint32_t row = 0; row < batch.rows().count; ++row) {
      if (counted == nullptr || counted[row] != 0) Offer(ValuesOf<StringRef>(column)[row], group, strings);
    }
  }

  void Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets) const override {
    for (size_t row = 0; row < partials.count; ++row) {
      const auto partial = LoadUnaligned<State>(partials.words + row * partials.stride);
      uint64_t* group = groups + offsets[row];
      if (partial.is_set != 0 && Beats(partial.best, LoadUnaligned<State>(group))) StoreUnaligned(group, partial);
    }
  }

  Lane Read(GroupRows groups, void* out) const override {
    for (size_t row = 0; row < groups.count; ++row) {
      static_cast<StringRef*>(out)[row] = LoadUnaligned<State>(groups.words + row * groups.stride).best;
    }
    return Lane::kString;
  }

 private:
  // The room is reused, so a group that improves at every row does not keep every string.
  struct State {
    StringRef best;
    char* room;
    uint32_t room_bytes;
    uint32_t is_set;
  };

  [[nodiscard]] bool Beats(const StringRef& text, const State& state) const {
    return state.is_set == 0 || (is_min_ ? text < state.best : state.best < text);
  }

  void Offer(const StringRef& text, uint64_t* group, StringArena& strings) const {
    auto state = LoadUnaligned<State>(group);
    if (!Beats(text, state)) return;
    state.is_set = 1;
    state.best = text;
    if (!text.is_inline()) {
      if (state.room_bytes < text.size()) {
        state.room_bytes = std::max(text.size(), 2 * state.room_bytes);
        state.room = strings.Allocate(state.room_bytes);
      }
      state.best.SetAddress(reinterpret_cast<uintptr_t>(std::memcpy(state.room, text.data(), text.size())));
    }
    StoreUnaligned(group, state);
  }

  bool is_min_;
};

}  // namespace

std::unique_ptr<Accumulator> NewExtreme(Lane lane, bool is_min) {
  if (lane == Lane::kString) return std::make_unique<StringExtreme>(is_min);
  if (lane == Lane::kF64) return std::make_unique<NumberExtreme<double>>(is_min);
  if (lane == Lane::kI64) return std::make_unique<NumberExtreme<int64_t>>(is_min);
  return std::make_unique<NumberExtreme<Int128>>(is_min);
}

}  // namespace bulkhead
