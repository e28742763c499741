#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "column/type.h"
#include "common/zone_period.h"
#include "exec/plan.h"
#include "nested/nested_type.h"

// The messages of load.proto, which documents them.
namespace bulkhead::load {

struct SinkColumn {
  uint32_t field_id = 0;
  std::string name;
  Type type;
  bool nullable = true;
  uint32_t max_bytes = 0;
  bool holds_json = false;
  // Null for a scalar.
  std::shared_ptr<const NestedType> nested;
};

struct Cut {
  int64_t width = 0;
  uint32_t months = 0;
  int64_t origin = 0;
};

struct Edge {
  std::vector<plan::Literal> values;
  bool after = false;
};

struct PartitionRange {
  Edge from;
  Edge to;
  std::vector<Cut> cuts;
  uint32_t part = 0;
};

enum class BadRows : uint8_t { kFail, kSkip, kCount };

struct SinkSpec {
  std::vector<SinkColumn> columns;
  std::vector<uint32_t> sort_columns;
  std::vector<uint32_t> partition_columns;
  std::optional<uint32_t> selected_column;
  std::optional<uint32_t> origin_column;
  std::optional<uint32_t> defect_column;
  std::vector<std::string> origin_names;
  BadRows bad_rows = BadRows::kFail;
  bool blank_is_null = false;
  std::vector<ZonePeriod> time_zone;
  bool single_threaded = false;
  std::vector<PartitionRange> partition_ranges;
  std::vector<uint64_t> part_starts;
  std::vector<uint32_t> cached_columns;
  std::vector<uint32_t> filtered_columns;
  std::optional<uint32_t> moved_column;
  std::optional<uint32_t> id_column;
  uint32_t max_partitions = 0;
};

struct RowCounts {
  uint64_t total_rows = 0;
  uint64_t bad_rows = 0;
  uint64_t unselected_rows = 0;
  // By origin.
  std::multimap<uint64_t, std::string> messages;
  std::vector<RowCounts> parts;
  std::optional<int64_t> first_id;

  void Add(const RowCounts& other);
};

}  // namespace bulkhead::load
