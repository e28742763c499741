// Skewness and kurtosis.
#include <cmath>

#include "exec/aggregate/function.h"

namespace bulkhead {
namespace {

// Sums of the powers of distances from the first value. Those of the values themselves would lose a small spread.
struct Powers {
  double count;
  double origin;
  std::array<double, 4> sums;

  void Add(double value) {
    if (count == 0) origin = value;
    const double distance = value - origin;
    const double square = distance * distance;
    count += 1;
    sums = {sums[0] + distance, sums[1] + square, sums[2] + square * distance, sums[3] + square * square};
  }

  // The sums when every distance is so much greater.
  [[nodiscard]] std::array<double, 4> Shifted(double by) const {
    const auto [first, second, third, fourth] = sums;
    return {first + by * count, second + by * (2 * first + by * count),
            third + by * (3 * second + by * (3 * first + by * count)),
            fourth + by * (4 * third + by * (6 * second + by * (4 * first + by * count)))};
  }
};

class Moments final : public RowAccumulator {
 public:
  explicit Moments(bool is_kurtosis) : RowAccumulator(1), is_kurtosis_(is_kurtosis) {}

  [[nodiscard]] uint32_t words() const override { return sizeof(Powers) / kWordBytes; }

  void Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets, StringArena& /*arena*/) const override {
    for (size_t row = 0; row < partials.count; ++row) {
      const auto more = LoadUnaligned<Powers>(partials[row]);
      if (more.count == 0) continue;
      auto own = LoadUnaligned<Powers>(groups + offsets[row]);
      if (own.count == 0) own.origin = more.origin;
      const std::array<double, 4> shifted = more.Shifted(more.origin - own.origin);
      own.count += more.count;
      for (size_t power = 0; power < shifted.size(); ++power) own.sums[power] += shifted[power];
      StoreUnaligned(groups + offsets[row], own);
    }
  }

  Lane Read(GroupRows groups, void* out, uint8_t* valid, StringArena& /*arena*/) const override {
    for (size_t row = 0; row < groups.count; ++row) {
      const auto powers = LoadUnaligned<Powers>(groups[row]);
      const std::array<double, 4> central = powers.Shifted(-powers.sums[0] / powers.count);
      const double variance = central[1] / powers.count;
      const double result = is_kurtosis_ ? central[3] / powers.count / (variance * variance) - 3
                                         : central[2] / powers.count / (variance * std::sqrt(variance));
      static_cast<double*>(out)[row] = result;
      if (!std::isfinite(result)) valid[row] = 0;
    }
    return Lane::kF64;
  }

 private:
  void Add(const Input& input, StringArena& /*arena*/) const override {
    const auto* values = input.Values<double>(0);
    for (const size_t row : input.counted) {
      auto powers = LoadUnaligned<Powers>(input.StateOf(row));
      powers.Add(values[row]);
      StoreUnaligned(input.StateOf(row), powers);
    }
  }

  bool is_kurtosis_;
};

template <bool kIsKurtosis>
BoundAggregate BindMoments(const AggregateCall& call) {
  call.RequireAll(TypeKind::kDouble, 1);
  return {std::make_unique<Moments>(kIsKurtosis), {call.measure.type}, "moments"};
}

const AggregateFunctions kFunctions{{"skewness", BindMoments<false>}, {"kurtosis", BindMoments<true>}};

}  // namespace
}  // namespace bulkhead
