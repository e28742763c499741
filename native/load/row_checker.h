#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "exec/stream.h"
#include "load/column_assigner.h"
#include "load/generated_ids.h"
#include "load/sink_spec.h"

namespace bulkhead::load {

// Decides which rows of a batch are stored, and as what. One thread at a time.
class RowChecker {
 public:
  // Without `ids`, the NULLs of the id column stay.
  RowChecker(const SinkSpec& spec, const std::vector<Type>& given, const MemoryAccountPtr& memory,
             GeneratedIds* ids = nullptr);

  // Returns the rows to store. Throws Error(kBadValue) for a bad row, if the sink says to fail.
  std::span<const uint32_t> Check(StreamReader& reader, uint32_t rows);
  // The batch in the table's types, valid until the reader moves on.
  [[nodiscard]] std::span<const FlatColumn> columns() const { return columns_; }
  [[nodiscard]] const RowCounts& counts() const { return counts_; }

 private:
  void GenerateIds(StreamReader& reader, uint32_t column, FlatColumn selected, uint32_t rows);
  void CountParts(StreamReader& reader, uint32_t rows);
  [[nodiscard]] size_t PartOf(uint64_t origin) const;
  [[nodiscard]] uint64_t OriginOf(StreamReader& reader, uint32_t row) const;
  [[nodiscard]] std::string ValuesOf(std::span<const uint32_t> columns, uint32_t row) const;
  [[nodiscard]] std::string PlaceOf(StreamReader& reader, uint32_t row) const;
  [[nodiscard]] std::string Describe(StreamReader& reader, uint32_t row) const;

  const SinkSpec& spec_;
  GeneratedIds* ids_;
  Buffer id_values_;
  std::vector<ColumnAssigner> assigners_;
  std::vector<FlatColumn> columns_;
  FlatColumn defects_;
  std::vector<uint8_t> bad_;
  std::vector<uint32_t> kept_;
  RowCounts counts_;
};

}  // namespace bulkhead::load
