#include "parquet/metadata.h"

#include <optional>
#include <variant>

namespace bulkhead::parquet {
namespace {

enum Repetition : uint8_t { kRequired, kOptional, kRepeated };

// A column's members are numbered from here on, clear of the columns' ids. A type has at most 999 of them.
uint32_t FirstMemberId(uint32_t column_id) { return 1'000'000 + column_id * 1000 + 1; }

// The older annotation, which some readers still go by.
std::optional<int> ConvertedTypeOf(Type type) {
  switch (type.kind) {
    case TypeKind::kString:
    case TypeKind::kLargeInt:
      return 0;
    case TypeKind::kDecimal:
      return 5;
    case TypeKind::kDate:
      return 6;
    case TypeKind::kDateTime:
      return 10;
    case TypeKind::kTinyInt:
      return 15;
    case TypeKind::kSmallInt:
      return 16;
    case TypeKind::kNull:
    case TypeKind::kInt:
      return 17;
    case TypeKind::kBigInt:
    case TypeKind::kTime:
      return 18;
    default:
      return std::nullopt;
  }
}

struct Field {
  std::string name;
  uint32_t id;
  Repetition repetition;
};

void WriteLeaf(ThriftWriter& out, const Field& field, Type type) {
  out.I32(1, PhysicalOf(type));
  if (PhysicalOf(type) == Physical::kFixedBytes) out.I32(2, sizeof(Int128));
  out.I32(3, field.repetition);
  out.Binary(4, field.name);
  if (const std::optional<int> converted = ConvertedTypeOf(type)) out.I32(6, *converted);
  if (type.kind == TypeKind::kDecimal) {
    out.I32(7, type.scale);
    out.I32(8, type.precision);
  }
  out.I32(9, field.id);
  const auto decimal = [&] {
    out.I32(1, type.scale);
    out.I32(2, type.precision);
  };
  const auto local_micros = [&] {
    out.Bool(1, false);
    out.Struct(2, [&] { out.EmptyStruct(2); });
  };
  if (type.kind == TypeKind::kDecimal) out.Struct(10, [&] { out.Struct(5, decimal); });
  if (type.kind == TypeKind::kDateTime) out.Struct(10, [&] { out.Struct(8, local_micros); });
}

size_t CountElements(const NestedType& type) {
  size_t count = type.is_scalar() || type.form == NestedType::Form::kStruct ? 1 : 2;
  for (const NestedType& member : type.members) count += CountElements(member);
  return count;
}

void WriteElements(ThriftWriter& out, const Field& field, const NestedType& type, uint32_t& next_id) {
  if (type.is_scalar()) return out.Record([&] { WriteLeaf(out, field, type.type); });
  const bool is_struct = type.form == NestedType::Form::kStruct;
  const bool is_map = type.form == NestedType::Form::kMap;
  out.Record([&] {
    out.I32(3, field.repetition);
    out.Binary(4, field.name);
    out.I32(5, is_struct ? type.members.size() : 1);
    if (!is_struct) out.I32(6, is_map ? 1 : 3);
    out.I32(9, field.id);
    if (!is_struct) out.Struct(10, [&] { out.EmptyStruct(is_map ? 2 : 3); });
  });
  if (!is_struct) {
    out.Record([&] {
      out.I32(3, kRepeated);
      out.Binary(4, is_map ? kMapGroup : kListGroup);
      out.I32(5, type.members.size());
    });
  }
  for (size_t member = 0; member < type.members.size(); ++member) {
    const Field inner{MemberName(type, member), next_id++, is_map && member == 0 ? kRequired : kOptional};
    WriteElements(out, inner, type.members[member], next_id);
  }
}

template <class T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The format wants a zero bound to be `zero`, which takes in both signs.
std::string BoundBytes(const plan::Literal& bound, Physical physical, double zero) {
  if (const auto* text = std::get_if<std::string>(&bound)) return *text;
  if (const auto* real = std::get_if<double>(&bound)) {
    const double value = *real == 0 ? zero : *real;
    return physical == Physical::kFloat ? BytesOf(static_cast<float>(value)) : BytesOf(value);
  }
  const Int128 value = std::get<Int128>(bound);
  if (physical == Physical::kFixedBytes) return BytesOf(SwapBytes(value));
  if (physical == Physical::kBoolean) return BytesOf(value != 0);
  return physical == Physical::kInt32 ? BytesOf(static_cast<int32_t>(value)) : BytesOf(static_cast<int64_t>(value));
}

void WriteStatistics(ThriftWriter& out, Type type, const ColumnStats& stats) {
  out.I64(3, stats.null_count);
  // Digits do not sort as their numbers do.
  if (type.kind == TypeKind::kLargeInt || std::holds_alternative<std::monostate>(stats.max)) return;
  out.Binary(5, BoundBytes(stats.max, PhysicalOf(type), 0.0));
  out.Binary(6, BoundBytes(stats.min, PhysicalOf(type), -0.0));
  out.Bool(7, stats.is_exact);
  out.Bool(8, stats.is_exact);
}

}  // namespace

void WriteSchema(ThriftWriter& footer, std::span<const Column> columns) {
  size_t elements = 1;
  for (const Column& column : columns) elements += column.nested ? CountElements(*column.nested) : 1;
  footer.List(2, ThriftWriter::kStruct, elements);
  footer.Record([&] {
    footer.Binary(4, "schema");
    footer.I32(5, columns.size());
  });
  for (const Column& column : columns) {
    const NestedType scalar{.type = column.type};
    uint32_t next_id = FirstMemberId(column.field_id);
    WriteElements(footer, {column.name, column.field_id, kOptional}, column.nested ? *column.nested : scalar, next_id);
  }
}

void WriteChunkMetadata(ThriftWriter& out, const Leaf& leaf, const WrittenChunk& chunk, uint64_t count,
                        uint64_t offset) {
  const ChunkLayout& layout = chunk.layout;
  const bool has_dictionary = layout.encoding == Encoding::kDictionary;
  const auto metadata = [&] {
    out.I32(1, PhysicalOf(leaf.type));
    out.List(2, ThriftWriter::kI32, has_dictionary ? 3 : 2);
    if (has_dictionary) out.Integer(static_cast<int>(Encoding::kPlain));
    out.Integer(static_cast<int>(Encoding::kRle));
    out.Integer(static_cast<int>(layout.encoding));
    out.List(3, ThriftWriter::kBinary, leaf.path.size());
    for (const std::string& name : leaf.path) out.Text(name);
    out.I32(4, layout.codec);
    out.I64(5, count);
    out.I64(6, layout.uncompressed_bytes);
    out.I64(7, layout.stored_bytes);
    out.I64(9, offset + layout.dictionary_bytes);
    if (has_dictionary) out.I64(11, offset);
    out.Struct(12, [&] { WriteStatistics(out, leaf.type, chunk.stats); });
  };
  out.Record([&] {
    out.I64(2, 0);
    out.Struct(3, metadata);
  });
}

}  // namespace bulkhead::parquet
