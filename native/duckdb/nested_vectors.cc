#include "duckdb/nested_vectors.h"

#include <string_view>
#include <vector>

#include "common/error.h"
#include "nested/map_builder.h"
#include "nested/nested_type.h"
#include "nested/packed.h"

namespace bulkhead::duck {
namespace {

using Form = NestedType::Form;

struct ListEntry {
  uint64_t offset;
  uint64_t length;
};

Lane LaneOfScalar(duckdb_logical_type type) {
  switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
      return Lane::kI8;
    case DUCKDB_TYPE_SMALLINT:
      return Lane::kI16;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_DATE:
      return Lane::kI32;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_TIMESTAMP:
      return Lane::kI64;
    case DUCKDB_TYPE_HUGEINT:
      return Lane::kI128;
    case DUCKDB_TYPE_DECIMAL:
      return LaneOf({TypeKind::kDecimal, duckdb_decimal_width(type)});
    case DUCKDB_TYPE_FLOAT:
      return Lane::kF32;
    case DUCKDB_TYPE_DOUBLE:
      return Lane::kF64;
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      return Lane::kString;
    default:
      throw Error(ErrorKind::kInternal, "A nested column was decoded with an unknown type");
  }
}

bool IsEntry(duckdb_logical_type type) {
  if (duckdb_get_type_id(type) != DUCKDB_TYPE_STRUCT || duckdb_struct_type_child_count(type) != 2) return false;
  char* name = duckdb_struct_type_child_name(type, 0);
  const bool is_key = std::string_view(name) == "k";
  duckdb_free(name);
  return is_key;
}

}  // namespace

bool IsNested(duckdb_logical_type type) {
  return duckdb_get_type_id(type) == DUCKDB_TYPE_LIST || duckdb_get_type_id(type) == DUCKDB_TYPE_STRUCT;
}

// One vector of the tree, with the memory in which its values are made.
class NestedPacker::Member {
 public:
  Member(duckdb_logical_type type, const MemoryAccountPtr& memory) : first_(memory), second_(memory), map_(memory) {
    if (!IsNested(type)) {
      lane_ = LaneOfScalar(type);
    } else if (duckdb_get_type_id(type) == DUCKDB_TYPE_STRUCT) {
      form_ = Form::kStruct;
      AddFields(type, memory);
    } else if (const OwnedType element(duckdb_list_type_child_type(type)); IsEntry(element.get())) {
      form_ = Form::kMap;
      AddFields(element.get(), memory);
    } else {
      form_ = Form::kArray;
      members_.push_back(std::make_unique<Member>(element.get(), memory));
    }
  }

  void Bind(duckdb_vector vector) {
    data_ = form_ == Form::kStruct ? nullptr : static_cast<const char*>(duckdb_vector_get_data(vector));
    validity_ = duckdb_vector_get_validity(vector);
    if (form_ == Form::kArray || form_ == Form::kMap) {
      elements_ = duckdb_list_vector_get_size(vector);
      vector = duckdb_list_vector_get_child(vector);
    }
    for (size_t index = 0; index < members_.size(); ++index) {
      members_[index]->Bind(form_ == Form::kArray ? vector : duckdb_struct_vector_get_child(vector, index));
    }
  }

  [[nodiscard]] bool IsNull(uint64_t row) const {
    return validity_ != nullptr && (validity_[row / 64] >> (row % 64) & 1) == 0;
  }

  // Of a nested value that is not NULL. Valid until the next call.
  std::string_view Pack(uint64_t row, packed::Pacer& pacer) {
    if (form_ == Form::kStruct) {
      first_.Start(Lane::kString);
      for (const auto& field : members_) field->AddTo(first_, row, pacer);
      return first_.Finish();
    }
    const auto entry = LoadUnaligned<ListEntry>(data_ + row * sizeof(ListEntry));
    if (entry.length > elements_ || (entry.length > 0 && entry.offset > elements_ - entry.length)) {
      packed::ThrowDamaged();
    }
    const auto list = [&](Member& member, packed::Builder& out) {
      out.Start(member.lane_);
      for (uint64_t index = 0; index < entry.length; ++index) member.AddTo(out, entry.offset + index, pacer);
      return out.Finish();
    };
    const std::string_view elements = list(*members_[0], first_);
    return form_ == Form::kArray ? elements : map_.Make(elements, list(*members_[1], second_), pacer);
  }

 private:
  void AddFields(duckdb_logical_type type, const MemoryAccountPtr& memory) {
    for (idx_t index = 0; index < duckdb_struct_type_child_count(type); ++index) {
      members_.push_back(std::make_unique<Member>(OwnedType(duckdb_struct_type_child_type(type, index)).get(), memory));
    }
  }

  void AddTo(packed::Builder& out, uint64_t row, packed::Pacer& pacer) {
    pacer.Step();
    if (IsNull(row)) return out.AddNull();
    if (form_ != Form::kScalar) return out.AddBytes(Pack(row, pacer));
    if (lane_ == Lane::kString) return out.AddBytes(reinterpret_cast<const StringRef*>(data_)[row].view());
    const std::string_view bytes(data_ + row * packed::WidthOf(lane_), packed::WidthOf(lane_));
    lane_ < Lane::kF32 ? out.AddBytes(bytes) : out.AddField(lane_, packed::Decode<double>(bytes));
  }

  Form form_ = Form::kScalar;
  Lane lane_ = Lane::kString;
  std::vector<std::unique_ptr<Member>> members_;
  packed::Builder first_;
  packed::Builder second_;
  packed::MapBuilder map_;
  const char* data_ = nullptr;
  const uint64_t* validity_ = nullptr;
  uint64_t elements_ = 0;
};

NestedPacker::NestedPacker(duckdb_logical_type type, WorkContext& context)
    : pacer_(&context),
      root_(std::make_unique<Member>(type, context.memory())),
      bytes_(context.memory()),
      values_(context.memory()),
      valid_(context.memory()) {}

NestedPacker::~NestedPacker() = default;

FlatColumn NestedPacker::Pack(duckdb_vector vector, uint32_t rows) {
  root_->Bind(vector);
  bytes_.Reuse();
  values_.Resize(rows);
  valid_.Resize(rows);
  bool has_nulls = false;
  for (uint32_t row = 0; row < rows; ++row) {
    const bool is_null = root_->IsNull(row);
    has_nulls |= is_null;
    valid_[row] = is_null ? 0 : 1;
    values_[row] = is_null ? StringRef() : bytes_.Copy(StringRef(root_->Pack(row, pacer_)));
  }
  return {values_.data(), has_nulls ? valid_.data() : nullptr};
}

}  // namespace bulkhead::duck
