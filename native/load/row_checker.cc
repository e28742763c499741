#include "load/row_checker.h"

#include <algorithm>

#include "column/string_ref.h"
#include "common/error.h"
#include "common/limits.h"
#include "load/load_limits.h"
#include "load/partition_ranges.h"

namespace bulkhead::load {
namespace {

bool IsValid(FlatColumn column, uint32_t row) { return column.valid == nullptr || column.valid[row] != 0; }

bool IsTrue(FlatColumn column, uint32_t row) {
  return IsValid(column, row) && static_cast<const int8_t*>(column.values)[row] != 0;
}

bool CanHoldIds(const SinkSpec& spec, uint32_t column) {
  const TypeKind kind = column < spec.columns.size() ? spec.columns[column].type.kind : TypeKind::kNull;
  return kind == TypeKind::kInt || kind == TypeKind::kBigInt;
}

}  // namespace

void RowCounts::Add(const RowCounts& other) {
  total_rows += other.total_rows;
  bad_rows += other.bad_rows;
  unselected_rows += other.unselected_rows;
  messages.insert(other.messages.begin(), other.messages.end());
  while (messages.size() > kMaxBadRowMessages) messages.erase(std::prev(messages.end()));
  if (other.first_id) first_id = std::min(*other.first_id, first_id.value_or(INT64_MAX));
  parts.resize(std::max(parts.size(), other.parts.size()));
  for (size_t part = 0; part < other.parts.size(); ++part) parts[part].Add(other.parts[part]);
}

RowChecker::RowChecker(const SinkSpec& spec, const std::vector<Type>& given, const MemoryAccountPtr& memory,
                       GeneratedIds* ids)
    : spec_(spec),
      ids_(ids),
      id_values_(memory, spec.id_column ? kBatchRows * sizeof(int64_t) : 0),
      columns_(spec.columns.size()) {
  const auto has = [&](std::optional<uint32_t> column, TypeKind kind) {
    return !column || (*column < given.size() && given[*column].kind == kind);
  };
  if (given.size() < spec.columns.size() || !has(spec.selected_column, TypeKind::kBoolean) ||
      !has(spec.origin_column, TypeKind::kBigInt) || !has(spec.defect_column, TypeKind::kString) ||
      (spec.id_column && !CanHoldIds(spec, *spec.id_column))) {
    throw Error(ErrorKind::kInvalid, "The fragment's columns do not match its sink");
  }
  counts_.parts.resize(spec.part_starts.size());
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
  if (spec_.id_column && ids_ != nullptr) GenerateIds(reader, *spec_.id_column, selected, rows);
  const bool has_partition_list = RestrictsPartitions(spec_);

  kept_.clear();
  for (uint32_t row = 0; row < rows; ++row) {
    const bool is_selected = !spec_.selected_column || IsTrue(selected, row);
    if (bad_[row] != 0 || (is_selected && has_partition_list && FindRange(spec_, columns_, row) == nullptr)) {
      if (spec_.bad_rows == BadRows::kFail) throw Error(ErrorKind::kBadValue, Describe(reader, row));
      bad_[row] = 1;
      if (++counts_.bad_rows <= kMaxBadRowMessages)
        counts_.messages.emplace(OriginOf(reader, row), Describe(reader, row));
    } else if (is_selected) {
      kept_.push_back(row);
    } else {
      ++counts_.unselected_rows;
    }
  }
  counts_.total_rows += rows;
  if (!counts_.parts.empty()) CountParts(reader, rows);
  if (spec_.bad_rows == BadRows::kCount && counts_.bad_rows > 0) kept_.clear();
  return kept_;
}

void RowChecker::GenerateIds(StreamReader& reader, uint32_t column, FlatColumn selected, uint32_t rows) {
  kept_.clear();
  for (uint32_t row = 0; row < rows; ++row) {
    if (bad_[row] == 0 && (!spec_.selected_column || IsTrue(selected, row))) kept_.push_back(row);
  }
  const FlatColumn given = columns_[column];
  std::optional<int64_t> id = ids_->Fill(columns_[column], spec_.columns[column].type, kept_, id_values_);
  if (!id) return;
  if (!counts_.first_id) counts_.first_id = id;
  if (counts_.parts.empty()) return;
  for (const uint32_t row : kept_) {
    if (IsValid(given, row)) continue;
    RowCounts& part = counts_.parts[PartOf(OriginOf(reader, row))];
    if (!part.first_id) part.first_id = id;
    ++*id;
  }
}

void RowChecker::CountParts(StreamReader& reader, uint32_t rows) {
  auto kept = kept_.begin();
  for (uint32_t row = 0; row < rows; ++row) {
    const uint64_t origin = OriginOf(reader, row);
    RowCounts& part = counts_.parts[PartOf(origin)];
    ++part.total_rows;
    if (kept != kept_.end() && *kept == row) {
      ++kept;
    } else if (bad_[row] == 0) {
      ++part.unselected_rows;
    } else if (++part.bad_rows <= kMaxBadRowMessages) {
      part.messages.emplace(origin, Describe(reader, row));
    }
  }
}

size_t RowChecker::PartOf(uint64_t origin) const {
  const auto after = std::ranges::lower_bound(spec_.part_starts, origin);
  return std::max<size_t>(after - spec_.part_starts.begin(), 1) - 1;
}

uint64_t RowChecker::OriginOf(StreamReader& reader, uint32_t row) const {
  return spec_.origin_column ? static_cast<const uint64_t*>(reader.Column(*spec_.origin_column).values)[row] : 0;
}

std::string RowChecker::ValuesOf(std::span<const uint32_t> columns, uint32_t row) const {
  std::string text;
  for (const uint32_t column : columns) {
    text += (text.empty() ? "" : " and ") + spec_.columns.at(column).name + " = " + assigners_[column].ValueText(row);
  }
  return text;
}

// The rows of a query have no numbers, so they are told apart by their key, or else by their first column.
std::string RowChecker::PlaceOf(StreamReader& reader, uint32_t row) const {
  if (!spec_.origin_column) {
    return " in the row with " + ValuesOf(spec_.sort_columns.empty() ? std::vector{0U} : spec_.sort_columns, row);
  }
  const uint64_t origin = OriginOf(reader, row);
  const uint64_t start =
      spec_.part_starts.empty() ? origin >> kOriginLineBits << kOriginLineBits : spec_.part_starts[PartOf(origin)];
  return " at " + spec_.origin_names.at(origin >> kOriginLineBits) + " " + std::to_string(origin - start);
}

std::string RowChecker::Describe(StreamReader& reader, uint32_t row) const {
  const std::string place = PlaceOf(reader, row);
  const bool has_defect = spec_.defect_column && IsValid(defects_, row);
  for (const ColumnAssigner& assigner : assigners_) {
    const auto fault = std::ranges::find(assigner.faults(), row, &ColumnAssigner::Fault::row);
    // A defect is the cause of the row's NULLs.
    if (fault != assigner.faults().end() && !(has_defect && fault->verdict == Verdict::kNull)) {
      return "Bad value" + place + ", " + assigner.Describe(*fault);
    }
  }
  if (has_defect) {
    return "Bad row" + place + ": " + std::string(static_cast<const StringRef*>(defects_.values)[row].view());
  }
  return "Bad row" + place + ": no partition that is being written holds " + ValuesOf(spec_.partition_columns, row);
}

}  // namespace bulkhead::load
