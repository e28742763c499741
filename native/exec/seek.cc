#include "exec/seek.h"

#include <algorithm>

namespace bulkhead {
namespace {

using plan::Op;

// Sorting a longer list may be in vain.
constexpr size_t kMostListed = 1024;

std::optional<Range> RangeFor(Op op, Int128 bound, bool is_mirrored) {
  if (op == Op::kEqual) return Range{bound, bound};
  if (op < Op::kLess || op > Op::kGreaterEqual || bound == kInt128Min || bound == kInt128Max) return std::nullopt;
  const int gap = op == Op::kLess || op == Op::kGreater ? 1 : 0;
  const bool is_upper = (op <= Op::kLessEqual) != is_mirrored;
  return is_upper ? Range{kInt128Min, bound - gap} : Range{bound + gap, kInt128Max};
}

std::optional<Sought> Listed(std::span<const plan::Expr> literals) {
  if (literals.size() > kMostListed) return std::nullopt;
  std::vector<Int128> numbers;
  Sought sought;
  for (const plan::Expr& item : literals) {
    if (item.type.is_real()) return std::nullopt;
    if (const auto* exact = std::get_if<Int128>(&item.literal)) numbers.push_back(*exact);
    if (const auto* text = std::get_if<std::string>(&item.literal)) sought.strings.emplace_back(*text);
  }
  if (sought.strings.empty()) return Sought::OfNumbers(std::move(numbers));
  std::sort(sought.strings.begin(), sought.strings.end());
  return sought;
}

std::optional<Seek> SeekOf(const plan::Expr& test) {
  if (test.op != Op::kIn && (test.op < Op::kEqual || test.op > Op::kGreaterEqual)) return std::nullopt;
  const bool is_mirrored = test.op != Op::kIn && test.args[0].op == Op::kLiteral;
  const plan::Expr& column = test.args[is_mirrored ? 1 : 0];
  const auto others = std::span(test.args).subspan(is_mirrored ? 0 : 1, test.args.size() - 1);
  if (column.op != Op::kColumn || others.empty() || others[0].op != Op::kLiteral) return std::nullopt;
  std::optional<Sought> values;
  if (test.op == Op::kIn || test.op == Op::kEqual) {
    values = Listed(others);
  } else if (const auto* bound = std::get_if<Int128>(&others[0].literal)) {
    if (const auto range = RangeFor(test.op, *bound, is_mirrored)) values = Sought{{*range}, {}};
  }
  if (!values) return std::nullopt;
  return Seek{column.column, *std::move(values)};
}

void Collect(const plan::Expr& predicate, std::vector<Seek>& seeks) {
  if (predicate.op == Op::kAnd) {
    for (const plan::Expr& operand : predicate.args) Collect(operand, seeks);
    return;
  }
  std::optional<Seek> seek = SeekOf(predicate);
  if (!seek) return;
  // The two ends of a BETWEEN.
  if (!seeks.empty() && seeks.back().column == seek->column && seeks.back().values.ranges.size() == 1 &&
      seek->values.ranges.size() == 1) {
    std::vector<Range>& ranges = seeks.back().values.ranges;
    ranges[0] = ranges[0].Intersect(seek->values.ranges[0]);
    if (ranges[0].empty()) ranges.clear();
  } else {
    seeks.push_back(*std::move(seek));
  }
}

}  // namespace

std::vector<Seek> SeeksOf(const plan::Expr& predicate) {
  std::vector<Seek> seeks;
  Collect(predicate, seeks);
  return seeks;
}

}  // namespace bulkhead
