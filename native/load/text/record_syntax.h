#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/string_arena.h"
#include "load/text/text_format.h"

namespace bulkhead::load {

// A value, or NULL.
using FieldText = std::optional<std::string_view>;

struct NamedValue {
  std::string name;
  // As JSON. Empty if the format has no types, or the row no value.
  std::string_view value;
};

inline size_t Find(std::string_view text, const std::string& mark, size_t from) {
  return mark.size() == 1 ? text.find(mark[0], from) : text.find(mark, from);
}

// How one file's text makes rows. Cutting it into records is sequential, and so kept light; parsing them is not.
class RecordSyntax {
 public:
  virtual ~RecordSyntax() = default;

  // Takes the next record off `rest`. Empty when `rest` holds no whole one; call again with what is left and more.
  // Throws Error(kBadData) when there is no telling where the record ends, with `rest` starting at it.
  virtual std::optional<std::string_view> Cut(std::string_view& rest, bool at_end) = 0;

  // Fills one value for each of the format's fields, or returns why the record is malformed. Values borrow from the
  // record or from `arena`. Safe from any thread, also during Cut.
  virtual std::optional<std::string> Parse(std::string_view record, std::span<FieldText> values,
                                           StringArena& arena) const = 0;

  // True only if no record holds the end of a line.
  [[nodiscard]] virtual bool records_are_within_lines() const { return false; }

  // The format's fields in a record or, if it has none yet, all that the record holds.
  virtual std::vector<NamedValue> Survey(std::string_view record, StringArena& arena) const = 0;
};

// `fields` and `options` must outlive the result.
std::unique_ptr<RecordSyntax> NewCsvSyntax(const std::vector<TextField>& fields, const CsvOptions& options,
                                           const MemoryAccountPtr& memory);
std::unique_ptr<RecordSyntax> NewJsonSyntax(const std::vector<TextField>& fields, const JsonOptions& options);
std::unique_ptr<RecordSyntax> NewInfileSyntax(const std::vector<TextField>& fields, const InfileOptions& options);
std::unique_ptr<RecordSyntax> NewValuesSyntax();

}  // namespace bulkhead::load
