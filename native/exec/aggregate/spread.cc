// Variance and standard deviation.
#include <algorithm>
#include <cmath>

#include "exec/aggregate/folding.h"
#include "exec/expr/checked_node.h"

namespace bulkhead {
namespace {

struct Spread {
  // Distances are taken from the first value. Squares of the values themselves would lose a small spread to rounding.
  struct State {
    double count;
    double origin;
    double distances;
    double squares;
  };
  using Result = double;

  bool is_of_sample = false;
  bool is_root = false;

  static State Lift(double value) { return {1, value, 0, 0}; }

  static State Combine(State left, State right) {
    const double origin = left.count == 0 ? right.origin : left.origin;
    const double shift = right.count == 0 ? 0 : right.origin - origin;
    const double shifted = right.distances + right.count * shift;
    return {left.count + right.count, origin, left.distances + shifted,
            left.squares + (right.squares + shift * (right.distances + shifted))};
  }

  [[nodiscard]] double Lower(State state) const {
    if (state.count < 2) return 0;
    const double about_mean = state.squares - state.distances * (state.distances / state.count);
    if (!std::isfinite(about_mean)) ThrowOutOfRange({.kind = TypeKind::kDouble});
    const double variance = std::max(about_mean, 0.0) / (state.count - (is_of_sample ? 1 : 0));
    return is_root ? std::sqrt(variance) : variance;
  }
};

class SpreadAccumulator final : public Folding<Spread> {
 public:
  using Folding::Folding;

  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& /*strings*/) const override {
    WithLiveInput(argument, batch, [&](const double* values, const uint8_t* counted) {
      std::array<uint16_t, kBatchRows + 8> rows;
      const uint32_t count = MaskToPositions(MaskOrOnes(counted), batch.rows().count, rows.data());
      if (count == 0) return;
      State state{static_cast<double>(count), values[rows[0]], 0, 0};
      for (const size_t row : std::span(rows).first(count)) {
        const double distance = values[row] - state.origin;
        state.distances += distance;
        state.squares += distance * distance;
      }
      Add(group, state);
    });
  }
};

}  // namespace

std::unique_ptr<Accumulator> NewSpread(bool is_of_sample, bool is_root) {
  return std::make_unique<SpreadAccumulator>(Spread{is_of_sample, is_root});
}

}  // namespace bulkhead
