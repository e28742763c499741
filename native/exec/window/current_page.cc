#include "exec/window/current_page.h"

#include <algorithm>

#include "common/bisect.h"
#include "common/calendar.h"
#include "exec/expr/order.h"

namespace bulkhead {
namespace {

using Unit = plan::Frame::Unit;

// Further than any table or calendar reaches, yet safe to add to.
constexpr Int128 kMostRows = Int128{1} << 62;
constexpr Int128 kMostMonths = 240000;

// A day that the month lacks becomes its last.
Int128 AddMonths(int64_t value, int64_t months, int64_t units_per_day) {
  const CivilDate date = ToCivil(FloorDivide(value, units_per_day));
  const auto start_of = [](int64_t month) { return ToDays({FloorDivide(month, 12), FloorModulo(month, 12) + 1, 1}); };
  const int64_t month = date.year * 12 + date.month - 1 + months;
  const int64_t day = std::min(start_of(month) + date.day, start_of(month + 1)) - 1;
  return Int128{day} * units_per_day + FloorModulo(value, units_per_day);
}

// The first place from `low` up to `high` that is not before, searched for in doubling steps from `hint`.
template <class IsBefore>
int64_t Gallop(int64_t low, int64_t high, int64_t hint, IsBefore is_before) {
  hint = std::clamp(hint, low, high);
  if (hint < high && is_before(hint)) {
    low = hint + 1;
    for (int64_t step = 1; hint + step < high; step *= 2) {
      if (!is_before(hint + step)) high = hint + step;
      if (hint + step < high) low = hint + step + 1;
    }
  } else {
    high = hint;
    for (int64_t step = 1; hint - step >= low; step *= 2) {
      if (is_before(hint - step)) low = hint - step + 1;
      if (hint - step >= low) high = hint - step;
    }
  }
  return FirstNot(low, high, is_before);
}

}  // namespace

void CheckFrame(const plan::Frame& frame, const plan::Window& window, std::span<const plan::ColumnInfo> columns) {
  for (const plan::Frame::Bound* bound : {&frame.start, &frame.end}) {
    if (bound->unit == Unit::kUnbounded || bound->unit == Unit::kPeers) continue;
    const auto is_within = [exact = std::get_if<Int128>(&bound->distance)](Int128 most) {
      return exact != nullptr && Range{-most, most}.Contains(*exact);
    };
    if (bound->unit == Unit::kRows) {
      plan::Require(is_within(kMostRows), "a frame has a wrong number of rows");
      continue;
    }
    plan::Require(window.keys.size() == size_t{window.partition_keys} + 1, "a frame of values needs one key");
    const Type type = columns[window.keys.back().column].type;
    const bool has_date = type.kind == TypeKind::kDate || type.kind == TypeKind::kDateTime;
    const bool suits_value =
        type.is_real() ? std::holds_alternative<double>(bound->distance) : type.is_integral() && is_within(kInt128Max);
    plan::Require(bound->unit == Unit::kMonths ? has_date && is_within(kMostMonths) : suits_value,
                  "a frame's distance does not suit its key");
  }
}

CurrentPage::CurrentPage(PageCache& cache, const plan::Window& window, std::span<const plan::ColumnInfo> columns)
    : cache_(cache),
      window_(window),
      columns_(columns),
      partitions_(cache.context().memory()),
      peers_(cache.context().memory()) {}

void CurrentPage::MoveTo(size_t page) {
  page_ = page;
  count_ = cache_.table().RowsOf(page);
  cache_.table().LoadMarks(page, marks_.data());
}

bool CurrentPage::Renew(Kept& kept) const {
  kept.places.Resize(size_t{2} * count_);
  return std::exchange(kept.page, page_) != page_;
}

Extents CurrentPage::Between(Kept& kept, Mark mark, int64_t first_before, int64_t end_after) const {
  const bool is_stale = Renew(kept);
  const int64_t count = count_;
  const int64_t start = first();
  int64_t* firsts = kept.places.data();
  int64_t* ends = firsts + count;
  for (int64_t row = 0; is_stale && row < count; ++row) {
    firsts[row] = first_before = marks_[row] >= mark ? start + row : first_before;
    const int64_t opposite = count - 1 - row;
    ends[opposite] = end_after;
    end_after = marks_[opposite] >= mark ? start + opposite : end_after;
  }
  return {firsts, ends};
}

Extents CurrentPage::Partitions() {
  return Between(partitions_, kNewPartition, surroundings().partition_first, surroundings().partition_end);
}

Extents CurrentPage::Peers() {
  return Between(peers_, kNewPeers, surroundings().peers_first, surroundings().peers_end);
}

Extents CurrentPage::Frames(const plan::Frame& frame) {
  const auto found = std::ranges::find_if(frames_, [&](const Kept& kept) { return *kept.frame == frame; });
  Kept& kept = found != frames_.end() ? *found : frames_.emplace_back(cache_.context().memory());
  kept.frame = &frame;
  if (Renew(kept)) {
    FindBound(frame.start, false, kept.hints[0], kept.places.data());
    FindBound(frame.end, true, kept.hints[1], &kept.places[count_]);
  }
  return {kept.places.data(), &kept.places[count_]};
}

void CurrentPage::FindBound(const plan::Frame::Bound& bound, bool is_end, int64_t& hint, int64_t* places) {
  if (bound.unit == Unit::kUnbounded || bound.unit == Unit::kPeers) {
    const Extents extents = bound.unit == Unit::kPeers ? Peers() : Partitions();
    std::copy_n(is_end ? extents.ends : extents.firsts, count_, places);
  } else if (bound.unit == Unit::kRows) {
    const auto [firsts, ends] = Partitions();
    const int64_t start = first() + static_cast<int64_t>(std::get<Int128>(bound.distance)) + (is_end ? 1 : 0);
    for (int64_t row = 0, count = count_; row < count; ++row) {
      places[row] = std::min(std::max(start + row, firsts[row]), ends[row]);
    }
  } else {
    WithOrderedLane(cache_.table().lanes()[window_.keys.back().column], [&]<class T>(T) {
      if constexpr (!std::is_same_v<T, StringRef>) SearchBound<T>(bound, is_end, hint, places);
    });
  }
}

template <class T>
void CurrentPage::SearchBound(const plan::Frame::Bound& bound, bool is_end, int64_t& hint, int64_t* places) {
  using Wide = std::conditional_t<kIsInteger<T>, Int128, double>;
  const plan::SortKey key = window_.keys.back();
  const Wide distance = key.descending ? -std::get<Wide>(bound.distance) : std::get<Wide>(bound.distance);
  const int64_t units_per_day = columns_[key.column].type.kind == TypeKind::kDate ? 1 : kMicrosPerDay;
  const Extents partitions = Partitions();
  const Extents peers = Peers();
  ColumnCursor<T> own(cache_, key.column);
  ColumnCursor<T> others(cache_, key.column);
  own.Seek(first());
  for (uint32_t row = 0; row < count_; ++row) {
    if (own.valid()[row] == 0) {
      places[row] = is_end ? peers.ends[row] : peers.firsts[row];
      continue;
    }
    if (row > 0 && marks_[row] == kSamePeers) {
      places[row] = hint;
      continue;
    }
    Wide target = own.values()[row];
    // Whether the target is above or below every value.
    int beyond = 0;
    if constexpr (!kIsInteger<T>) {
      target += distance;
    } else if (bound.unit == Unit::kMonths) {
      target = AddMonths(static_cast<int64_t>(target), static_cast<int64_t>(distance), units_per_day);
    } else if (__builtin_add_overflow(target, distance, &target)) {
      beyond = distance > 0 ? 1 : -1;
    }
    const auto is_before = [&](int64_t place) {
      const size_t at = others.Seek(place);
      if (others.valid()[at] == 0) return key.nulls_first;
      if (beyond != 0) return (beyond > 0) != key.descending;
      const Wide value = others.values()[at];
      return IsEqual(value, target) ? is_end : IsLess(value, target) != key.descending;
    };
    places[row] = hint = Gallop(partitions.firsts[row], partitions.ends[row], hint, is_before);
  }
}

}  // namespace bulkhead
