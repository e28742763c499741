// Distances between two ARRAY<DOUBLE>s. One that holds a NULL gives NULL.
#include <cmath>

#include "exec/functions/text.h"
#include "nested/packed.h"

namespace bulkhead {
namespace {

// Four totals at once, since each addition waits for the last.
template <class Term>
double Total(const packed::List& left, const packed::List& right, Term term) {
  const auto at = [&](uint32_t index) { return term(left.Raw<double>(index), right.Raw<double>(index)); };
  std::array<double, 4> totals{};
  uint32_t index = 0;
  for (; index + totals.size() <= left.size(); index += totals.size()) {
    for (uint32_t part = 0; part < totals.size(); ++part) totals[part] += at(index + part);
  }
  for (; index < left.size(); ++index) totals[0] += at(index);
  return (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

double InnerProduct(const packed::List& left, const packed::List& right) {
  return Total(left, right, std::multiplies());
}

double Manhattan(const packed::List& left, const packed::List& right) {
  return Total(left, right, [](double one, double other) { return std::fabs(one - other); });
}

double Euclidean(const packed::List& left, const packed::List& right) {
  return std::sqrt(Total(left, right, [](double one, double other) { return (one - other) * (one - other); }));
}

double CosineSimilarity(const packed::List& left, const packed::List& right) {
  const double lengths = std::sqrt(InnerProduct(left, left) * InnerProduct(right, right));
  return std::clamp(InnerProduct(left, right) / lengths, -1.0, 1.0);
}

template <double (*kMeasure)(const packed::List&, const packed::List&)>
std::optional<double> Measured(Call& call, Text left_bytes, Text right_bytes) {
  const packed::List left(left_bytes);
  const packed::List right(right_bytes);
  if (left.size() != right.size()) {
    return call.Fail(ErrorKind::kInvalid, "The arrays must be of one length, and have " + std::to_string(left.size()) +
                                              " and " + std::to_string(right.size()) + " elements");
  }
  if (!left.empty() && (left.lane() != Lane::kF64 || right.lane() != Lane::kF64)) packed::ThrowDamaged();
  if (left.has_nulls() || right.has_nulls()) return std::nullopt;
  const double result = kMeasure(left, right);
  return std::isnan(result) ? std::nullopt : std::optional(result);
}

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<Measured<InnerProduct>>>("inner_product", kPerByteMayFail),
    RowFunction<KernelOf<Measured<Manhattan>>>("l1_distance", kPerByteMayFail),
    RowFunction<KernelOf<Measured<Euclidean>>>("l2_distance", kPerByteMayFail),
    RowFunction<KernelOf<Measured<CosineSimilarity>>>("cosine_similarity", kPerByteMayFail),
};

}  // namespace
}  // namespace bulkhead
