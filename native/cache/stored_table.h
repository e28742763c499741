#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "column/type.h"

namespace bulkhead::plan {
struct Expr;
}  // namespace bulkhead::plan

// A fragment's tables, as far as finding their chunks needs. src/be/cache/chunk-key.ts makes the parts of the keys.
namespace bulkhead::cache {

struct StoredColumn {
  Type type;
  std::string key_suffix;
  // Its chunks are made, not read.
  bool is_row_id = false;
  // If set, its chunks are computed from those of the column `source`, and cached like any others.
  std::shared_ptr<const plan::Expr> derivation = nullptr;
  uint32_t source = 0;
};

struct StoredObject {
  std::string key_prefix;
  // Until then, in ms since 1970, its chunks are the last to leave the disk.
  double keep_until_ms = 0;
  // As DataObject.first_group.
  uint64_t first_group = 0;
};

struct Split {
  uint32_t object = 0;
  uint32_t row_group = 0;
  uint64_t rows = 0;
  // The end of the key of its live bits. Empty if it has none.
  std::string deletes_suffix = {};
  // In order: the rows that are deleted besides those.
  std::vector<uint32_t> recent_deletes = {};
};

// Stands for a split's live bits among its columns.
inline constexpr uint32_t kDeletesColumn = UINT32_MAX;

// What reading a table does to the cache.
enum class Fill : uint8_t {
  // Misses are kept and hits count towards being hot.
  kNormal,
  // Misses are kept on disk, but in memory only while there is room. Hits do not count.
  kWarmUp,
  // The cache is left as it was.
  kNone,
};

struct StoredTable {
  std::vector<StoredColumn> columns;
  std::vector<StoredObject> objects;
  std::vector<Split> splits;
  Fill fill = Fill::kNormal;

  [[nodiscard]] std::string KeyOf(const Split& split, uint32_t column) const {
    const std::string& prefix = objects[split.object].key_prefix;
    const std::string& suffix = column == kDeletesColumn ? split.deletes_suffix : columns[column].key_suffix;
    std::string key;
    key.reserve(prefix.size() + suffix.size() + 16);
    key.append(prefix).append(std::to_string(split.row_group)).append(",").append(std::to_string(split.rows));
    return std::move(key.append(suffix));
  }
};

}  // namespace bulkhead::cache
