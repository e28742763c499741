#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "column/flat_column.h"
#include "nested/nested_type.h"
#include "nested/pacer.h"
#include "parquet/chunk_writer.h"

// Nested columns in Parquet's standard form: a LIST or a MAP has three levels, and all but a key is optional.
namespace bulkhead::parquet {

inline constexpr const char* kListGroup = "list";
inline constexpr const char* kMapGroup = "key_value";

// As the schema names it.
std::string MemberName(const NestedType& type, size_t member);

// One of a column's scalars, which has a column chunk of its own.
struct Leaf {
  Type type;
  std::vector<std::string> path;
  // The member that it lies in, at each level of the type.
  std::vector<uint32_t> members;
  uint8_t max_definition = 1;
  uint8_t max_repetition = 0;
};

// In the order of the schema.
std::vector<Leaf> LeavesOf(const std::string& name, const NestedType& type);

// Takes one leaf at a time out of packed values.
class Shredder {
 public:
  explicit Shredder(WorkContext& context);

  // It borrows from `column`, and is valid until the next call.
  Levels Shred(const NestedType& type, const Leaf& leaf, FlatColumn column, uint32_t rows);
  // One for each of those levels.
  [[nodiscard]] const void* values() const { return values_.data(); }

 private:
  struct Place {
    uint8_t step;
    uint8_t definition;
    uint8_t repetition;
    // How many lists it is in.
    uint8_t lists;
  };

  void Walk(const NestedType& type, std::optional<std::string_view> value, Place place);
  void Emit(std::optional<std::string_view> value, Place place);

  packed::Pacer pacer_;
  const Leaf* leaf_ = nullptr;
  size_t width_ = 0;
  Array<char> values_;
  Array<uint8_t> valid_;
  Array<uint8_t> definitions_;
  Array<uint8_t> repetitions_;
};

}  // namespace bulkhead::parquet
