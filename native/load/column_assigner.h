#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "column/flat_column.h"
#include "column/range.h"
#include "column/string_ref.h"
#include "column/text_values.h"
#include "load/nested_assigner.h"
#include "load/sink_spec.h"
#include "memory/buffer.h"

namespace bulkhead::load {

// Turns the values given for one column into the values stored, and finds those that the column cannot hold.
class ColumnAssigner {
 public:
  struct Fault {
    uint32_t row;
    Verdict verdict;
  };

  // Throws Error(kInvalid) if load.proto does not let `given` arrive for that column. `spec` must outlive this.
  ColumnAssigner(const SinkSpec& spec, uint32_t column, Type given, const MemoryAccountPtr& memory);

  // The result borrows from `input` and is valid until the next call. Rows in faults() hold arbitrary values.
  FlatColumn Assign(FlatColumn input, uint32_t rows);
  [[nodiscard]] const std::vector<Fault>& faults() const { return faults_; }
  // Names the column, the value and what is wrong with it.
  [[nodiscard]] std::string Describe(const Fault& fault) const;
  // The value as it was given.
  [[nodiscard]] std::string ValueText(uint32_t row) const;

 private:
  FlatColumn AssignNested(uint32_t rows);
  template <class From, class To>
  FlatColumn Convert(uint32_t rows);
  template <class T>
  [[nodiscard]] bool NeedsNoChange(uint32_t rows) const;
  template <class To>
  bool FromUsualText(const StringRef& text, To& stored) const;
  template <class To>
  Verdict FromText(std::string_view text, To& stored) const;
  template <class From, class To>
  Verdict FromNumber(From value, To& stored) const;
  [[nodiscard]] Verdict Unreadable(std::string_view text) const;
  Verdict ExactFromText(std::string_view text, Int128& value) const;
  template <class To>
  Verdict Store(Int128 value, To& stored) const;

  const SinkSpec& spec_;
  const SinkColumn& column_;
  Type given_;
  Range storable_;
  // The part of that range that 64 bits hold.
  int64_t least_ = 0;
  int64_t greatest_ = 0;
  FlatColumn input_;
  Buffer values_;
  Buffer valid_;
  std::vector<Fault> faults_;
  std::unique_ptr<NestedAssigner> nested_;
};

std::string ExactText(Int128 value, uint32_t scale);
// In quotes, shortened, and with control characters spelled out.
std::string QuoteValue(std::string_view text);

}  // namespace bulkhead::load
