// A row for each element of a row's arrays, or for each number of its series.
#include "exec/unnest.h"

#include <algorithm>
#include <atomic>

#include "common/error.h"
#include "exec/describe.h"
#include "exec/expr/flatten.h"
#include "exec/node_view.h"

namespace bulkhead {
namespace {

constexpr Type kBigInt{.kind = TypeKind::kBigInt};
// A guess, for the number of threads.
constexpr uint64_t kLikelyElements = 4;

struct Series {
  int64_t start;
  int64_t stop;
  int64_t step;

  [[nodiscard]] uint64_t length() const {
    if (step == 0) throw Error(ErrorKind::kInvalid, "The step of a series cannot be 0");
    if (step > 0 ? start > stop : start < stop) return 0;
    return static_cast<uint64_t>(std::min<Int128>((Int128{stop} - start) / step + 1, INT64_MAX));
  }

  // No number is out of range, though a product on the way may wrap around.
  void Write(uint64_t first, uint32_t count, int64_t* out) const {
    const auto stride = static_cast<uint64_t>(step);
    uint64_t value = static_cast<uint64_t>(start) + first * stride;
    for (uint32_t at = 0; at < count; ++at, value += stride) out[at] = static_cast<int64_t>(value);
  }
};

class UnnestSource final : public MorselSource {
 public:
  UnnestSource(const plan::Unnest& unnest, Flow input, size_t width, WorkContext& context)
      : unnest_(unnest), input_(std::move(input)), width_(width), context_(context) {}

  std::unique_ptr<MorselCursor> NewCursor() override { return std::make_unique<Cursor>(*this); }

 private:
  class Cursor final : public MorselCursor {
   public:
    explicit Cursor(UnnestSource& source)
        : unnest_(source.unnest_),
          pipeline_(source.input_, source.context_),
          morsel_(source.width_),
          flat_(source.context_.memory()) {
      for (const uint32_t column : unnest_.columns) {
        const Type type = source.input_.columns[column].type;
        passed_.push_back(pipeline_.AddOutput({.op = plan::Op::kColumn, .type = type, .column = column}));
      }
      for (const plan::Expr& argument : unnest_.arguments) nodes_.push_back(pipeline_.AddOutput(argument));
      while (values_.size() < source.width_) values_.emplace_back(source.context_.memory());
    }

    const Morsel* Next() override {
      while (!flat_.Next()) {
        if (!NextBatch()) return nullptr;
      }
      size_t column = 0;
      for (; column < views_.size(); ++column) morsel_.view(column) = values_[column].Repeated(views_[column], flat_);
      for (size_t index = 0; index < unnest_.element_types.size(); ++index, ++column) {
        morsel_.view(column) = unnest_.is_series
                                   ? Numbers(values_[column], [&](uint32_t row) { return SeriesAt(row); })
                                   : values_[column].Elements(arguments_[index], unnest_.element_types[index], flat_);
      }
      if (unnest_.gives_position)
        morsel_.view(column) = Numbers(values_[column], [](uint32_t) { return Series{0, 0, 1}; });
      return morsel_.WithRows(flat_.count());
    }

   private:
    bool NextBatch() {
      if (!pipeline_.NextBatchOfAnyMorsel()) return false;
      Batch& batch = pipeline_.batch();
      batch.Compact();
      arguments_.clear();
      for (Node* node : nodes_) arguments_.push_back(batch.Eval(*node, unnest_.is_series ? Lane::kI64 : Lane::kString));
      views_.clear();
      for (Node* node : passed_) views_.push_back(ViewOf(*node, batch));
      const std::span<uint64_t> lengths = flat_.Start(batch.live_count());
      for (uint32_t row = 0; row < lengths.size(); ++row) {
        const uint64_t length = LengthAt(row);
        is_padding_[row] = length == 0;
        lengths[row] = std::max<uint64_t>(length, unnest_.is_outer ? 1 : 0);
      }
      return true;
    }

    [[nodiscard]] Series SeriesAt(uint32_t row) const {
      const auto value = [&](size_t index) { return ValuesOf<int64_t>(arguments_[index])[row]; };
      return {value(0), value(1), value(2)};
    }

    [[nodiscard]] uint64_t LengthAt(uint32_t row) const {
      if (unnest_.is_series) {
        const auto is_null = [=](FlatColumn column) { return column.valid != nullptr && column.valid[row] == 0; };
        return std::ranges::any_of(arguments_, is_null) ? 0 : SeriesAt(row).length();
      }
      uint32_t longest = 0;
      for (const FlatColumn arrays : arguments_) longest = std::max(longest, ArrayLength(arrays, row));
      return longest;
    }

    template <class SeriesOf>
    BlockView Numbers(const FlatValues& values, SeriesOf series_of) const {
      std::fill_n(values.valid(), flat_.count(), 1);
      uint32_t at = 0;
      for (const ElementRun& run : flat_.runs()) {
        series_of(run.row).Write(run.first, run.count, values.integers() + at);
        if (is_padding_[run.row]) values.valid()[at] = 0;
        at += run.count;
      }
      return ViewOfPlain({values.integers(), values.valid()}, Lane::kI64, at);
    }

    const plan::Unnest& unnest_;
    Pipeline pipeline_;
    ComputedMorsel morsel_;
    std::vector<Node*> passed_;
    std::vector<Node*> nodes_;
    std::vector<BlockView> views_;
    std::vector<FlatColumn> arguments_;
    std::vector<FlatValues> values_;
    std::array<bool, kBatchRows> is_padding_;
    Flattener flat_;
  };

  const plan::Unnest& unnest_;
  const Flow input_;
  size_t width_;
  WorkContext& context_;
};

// One row would keep one thread busy, so a constant series is shared out by itself.
class SeriesSource final : public MorselSource {
 public:
  SeriesSource(Series series, WorkContext& context) : series_(series), length_(series.length()), context_(context) {}

  std::unique_ptr<MorselCursor> NewCursor() override { return std::make_unique<Cursor>(*this); }

 private:
  class Cursor final : public MorselCursor {
   public:
    explicit Cursor(SeriesSource& source) : source_(source), values_(source.context_.memory()) {}

    const Morsel* Next() override {
      const uint64_t first = source_.next_.fetch_add(kMorselRows, std::memory_order_relaxed);
      if (first >= source_.length_) return nullptr;
      const auto count = static_cast<uint32_t>(std::min<uint64_t>(kMorselRows, source_.length_ - first));
      values_.Resize(count);
      source_.series_.Write(first, count, values_.data());
      BlockView& view = morsel_.view(0);
      view.data = values_.data();
      view.range = {std::min(values_[0], values_[count - 1]), std::max(values_[0], values_[count - 1])};
      return morsel_.WithRows(count);
    }

   private:
    static constexpr uint32_t kMorselRows = 8 * kBatchRows;

    SeriesSource& source_;
    Array<int64_t> values_;
    ComputedMorsel morsel_{1};
  };

  const Series series_;
  const uint64_t length_;
  WorkContext& context_;
  std::atomic<uint64_t> next_ = 0;
};

Flow OpenConstantSeries(const plan::Unnest& unnest, WorkContext& context) {
  plan::Require(unnest.is_series && unnest.columns.empty() && !unnest.is_outer && !unnest.gives_position,
                "only a plain series needs no input");
  const auto constant = [&](size_t index) {
    const auto* value = std::get_if<Int128>(&unnest.arguments[index].literal);
    plan::Require(value != nullptr && RangeOf(kBigInt).Contains(*value), "a series with no input takes literals");
    return static_cast<int64_t>(*value);
  };
  const Series series{constant(0), constant(1), constant(2)};
  const Range range{std::min(series.start, series.stop), std::max(series.start, series.stop)};
  return {std::make_shared<SeriesSource>(series, context), {Bounded(kBigInt, range, false)}, series.length()};
}

void Check(const plan::Unnest& unnest) {
  const auto fits = [&](const plan::Expr& value) {
    return unnest.is_series ? value.type == kBigInt : value.type.is_string();
  };
  const bool is_whole = unnest.is_series ? unnest.arguments.size() == 3 && unnest.element_types == std::vector{kBigInt}
                                         : unnest.arguments.size() == unnest.element_types.size();
  plan::Require(is_whole && std::ranges::all_of(unnest.arguments, fits), "UNNEST takes arrays, or a series of BIGINTs");
}

}  // namespace

Flow plan::Open(const Unnest& unnest, Opening& opening) {
  Check(unnest);
  WorkContext& context = opening.context();
  if (opening.input_count() == 0) return OpenConstantSeries(unnest, context);
  const Flow input = opening.Input();
  DescribeAll(unnest.arguments, input.columns, context);
  std::vector<ColumnInfo> columns;
  for (const uint32_t column : unnest.columns) {
    Require(column < input.columns.size(), "UNNEST passes an unknown column");
    columns.push_back(input.columns[column]);
  }
  for (const Type type : unnest.element_types) columns.push_back({type, std::nullopt, std::nullopt, true});
  if (unnest.gives_position) columns.push_back({kBigInt, std::nullopt, std::nullopt, true});

  Flow flow(std::make_shared<UnnestSource>(unnest, input, columns.size(), context), columns, std::nullopt);
  if (input.source_rows)
    flow.source_rows = std::min(*input.source_rows, UINT64_MAX / kLikelyElements) * kLikelyElements;
  flow.ordered = input.ordered;
  for (size_t at = 0; at < unnest.columns.size(); ++at) flow.screens[at] = input.screens[unnest.columns[at]];
  return flow;
}

}  // namespace bulkhead
