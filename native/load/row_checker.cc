#include "load/row_checker.h"

#include <algorithm>

#include "column/string_ref.h"
#include "common/error.h"
#include "load/load_limits.h"

namespace bulkhead::load {
namespace {

bool IsValid(FlatColumn column, uint32_t row) { return column.valid == nullptr || column.valid[row] != 0; }

}  // namespace

RowChecker::RowChecker(const SinkSpec& spec, const std::vector<Type>& given, const MemoryAccountPtr& memory)
    : spec_(spec), columns_(spec.columns.size()) {
  const auto has = [&](std::optional<uint32_t> column, TypeKind kind) {
    return !column || (*column < given.size() && given[*column].kind == kind);
  };
  if (given.size() < spec.columns.size() || !has(spec.selected_column, TypeKind::kBoolean) ||
      !has(spec.origin_column, TypeKind::kBigInt) || !has(spec.defect_column, TypeKind::kString)) {
    throw Error(ErrorKind::kInvalid, "The fragment's columns do not match its sink");
  }
  assigners_.reserve(spec.columns.size());
  for (uint32_t column = 0; column < spec.columns.size(); ++column) {
    assigners_.emplace_back(spec, column, given[column], memory);
  }
}

std::span<const uint32_t> RowChecker::Check(StreamReader& reader, uint32_t rows) {
  bad_.assign(rows, 0);
  if (spec_.defect_column) {
    defects_ = reader.Column(*spec_.defect_column);
    for (uint32_t row = 0; row < rows; ++row) bad_[row] = IsValid(defects_, row) ? 1 : 0;
  }
  for (uint32_t column = 0; column < assigners_.size(); ++column) {
    columns_[column] = assigners_[column].Assign(reader.Column(column), rows);
    for (const ColumnAssigner::Fault& fault : assigners_[column].faults()) bad_[fault.row] = 1;
  }
  const FlatColumn selected = spec_.selected_column ? reader.Column(*spec_.selected_column) : FlatColumn{};

  kept_.clear();
  for (uint32_t row = 0; row < rows; ++row) {
    if (bad_[row] != 0) {
      if (spec_.bad_rows == BadRows::kFail) throw Error(ErrorKind::kBadValue, Describe(reader, row));
      if (++counts_.bad_rows <= kMaxBadRowMessages)
        counts_.messages.emplace(OriginOf(reader, row), Describe(reader, row));
    } else if (!spec_.selected_column ||
               (IsValid(selected, row) && static_cast<const int8_t*>(selected.values)[row] != 0)) {
      kept_.push_back(row);
    } else {
      ++counts_.unselected_rows;
    }
  }
  counts_.total_rows += rows;
  if (spec_.bad_rows == BadRows::kCount && counts_.bad_rows > 0) kept_.clear();
  return kept_;
}

uint64_t RowChecker::OriginOf(StreamReader& reader, uint32_t row) const {
  return spec_.origin_column ? static_cast<const uint64_t*>(reader.Column(*spec_.origin_column).values)[row] : 0;
}

std::string RowChecker::Describe(StreamReader& reader, uint32_t row) const {
  std::string place;
  if (spec_.origin_column) {
    const uint64_t origin = OriginOf(reader, row);
    place = " at " + spec_.origin_names.at(origin >> kOriginLineBits) + " " +
            std::to_string(origin & ((uint64_t{1} << kOriginLineBits) - 1));
  }
  if (spec_.defect_column && IsValid(defects_, row)) {
    return "Bad row" + place + ": " + std::string(static_cast<const StringRef*>(defects_.values)[row].view());
  }
  for (const ColumnAssigner& assigner : assigners_) {
    const auto fault = std::ranges::find(assigner.faults(), row, &ColumnAssigner::Fault::row);
    if (fault != assigner.faults().end()) {
      return "Bad value" + place + (place.empty() ? " for " : ", ") + assigner.Describe(*fault);
    }
  }
  throw Error(ErrorKind::kInternal, "A bad row has no fault");
}

}  // namespace bulkhead::load
