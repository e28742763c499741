#include "load/text/check_values.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "column/string_ref.h"
#include "common/error.h"
#include "load/row_checker.h"
#include "load/text/record_syntax.h"

namespace bulkhead::load {
namespace {

// A batch is one row.
class ValuesReader final : public StreamReader {
 public:
  ValuesReader(std::string_view text, size_t columns, const MemoryAccountPtr& memory)
      : rest_(text), arena_(memory), fields_(columns), texts_(columns), valid_(columns) {}

  uint32_t Next() override {
    const std::optional<std::string_view> record = syntax_->Cut(rest_, true);
    if (!record) return 0;
    if (const auto defect = syntax_->Parse(*record, fields_, arena_)) throw Error(ErrorKind::kBadValue, *defect);
    for (size_t column = 0; column < fields_.size(); ++column) {
      const FieldText& field = fields_[column];
      texts_[column] = field ? StringRef(*field) : StringRef();
      valid_[column] = field ? 1 : 0;
    }
    ++origin_;
    return 1;
  }

  FlatColumn Column(uint32_t index) override {
    return index < texts_.size() ? FlatColumn{&texts_[index], &valid_[index]} : FlatColumn{&origin_};
  }

 private:
  std::unique_ptr<RecordSyntax> syntax_ = NewValuesSyntax();
  std::string_view rest_;
  StringArena arena_;
  std::vector<FieldText> fields_;
  std::vector<StringRef> texts_;
  std::vector<uint8_t> valid_;
  uint64_t origin_ = 0;
};

}  // namespace

void CheckValues(const SinkSpec& spec, std::string_view text, const MemoryAccountPtr& memory) {
  std::vector<Type> given(spec.columns.size(), Type{TypeKind::kString});
  given.push_back(Type{TypeKind::kBigInt});
  RowChecker checker(spec, given, memory);
  ValuesReader reader(text, spec.columns.size(), memory);
  while (reader.Next() != 0) checker.Check(reader, 1);
}

}  // namespace bulkhead::load
