#pragma once

#include <cstdint>
#include <memory>

#include "column/flat_column.h"
#include "column/string_arena.h"
#include "duckdb/owned.h"
#include "memory/array.h"
#include "nested/pacer.h"

namespace bulkhead::duck {

bool IsNested(duckdb_logical_type type);

// Packs a column of LISTs and STRUCTs. A LIST of STRUCTs whose first field is named `k` stands for a MAP.
class NestedPacker {
 public:
  NestedPacker(duckdb_logical_type type, WorkContext& context);
  ~NestedPacker();
  NestedPacker(const NestedPacker&) = delete;
  NestedPacker& operator=(const NestedPacker&) = delete;

  // Valid until the next call.
  FlatColumn Pack(duckdb_vector vector, uint32_t rows);

 private:
  class Member;

  packed::Pacer pacer_;
  std::unique_ptr<Member> root_;
  StringArena bytes_;
  Array<StringRef> values_;
  Array<uint8_t> valid_;
};

}  // namespace bulkhead::duck
