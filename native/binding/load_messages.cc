#include "binding/load_messages.h"

#include <optional>
#include <string>
#include <variant>

#include "binding/plan/plan_reader.h"
#include "binding/values.h"
#include "load/column_assigner.h"

namespace bulkhead::binding {
namespace {

template <class Read>
auto ToOptional(Napi::Value value, const Read& read) {
  return value.IsUndefined() ? std::nullopt : std::optional(read(value));
}

std::vector<load::JsonStep> ToPath(Napi::Value steps) {
  return ToVector(steps, [](Napi::Value step) {
    const Napi::Value key = Field(step, "key");
    return key.IsUndefined() ? load::JsonStep(ToUint32(Field(step, "index"))) : load::JsonStep(ToText(key));
  });
}

ZonePeriod ToPeriod(Napi::Value period) {
  return {Field(period, "fromSeconds").As<Napi::Number>().Int64Value(),
          Field(period, "offsetSeconds").As<Napi::Number>().Int32Value()};
}

load::Edge ToEdge(Napi::Value edge) {
  return {ToVector(Field(edge, "values"), ToLiteral), ToBool(Field(edge, "after"))};
}

load::Cut ToCut(Napi::Value cut) {
  return {Field(cut, "width").As<Napi::Number>().Int64Value(), ToUint32(Field(cut, "months")),
          Field(cut, "origin").As<Napi::Number>().Int64Value()};
}

load::PartitionRange ToPartitionRange(Napi::Value range) {
  return {ToEdge(Field(range, "from")), ToEdge(Field(range, "to")), ToVector(Field(range, "cuts"), ToCut),
          ToUint32(Field(range, "part"))};
}

load::BadRows ToBadRows(const std::string& name) {
  if (name == "FAIL") return load::BadRows::kFail;
  return name == "SKIP" ? load::BadRows::kSkip : load::BadRows::kCount;
}

load::Compression ToCompression(const std::string& name) {
  if (name == "DEFLATE") return load::Compression::kDeflate;
  if (name == "LZ4") return load::Compression::kLz4;
  return name == "SNAPPY" ? load::Compression::kSnappy : load::Compression::kAny;
}

Napi::Value LiteralToJs(Napi::Env env, const plan::Literal& value) {
  auto literal = Napi::Object::New(env);
  if (const auto* exact = std::get_if<Int128>(&value)) literal.Set("exact", load::ExactText(*exact, 0));
  if (const auto* real = std::get_if<double>(&value)) literal.Set("real", *real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    literal.Set("text", Napi::Buffer<char>::Copy(env, text->data(), text->size()));
  }
  return literal;
}

NestedType ToNestedType(Napi::Value message, uint32_t depth) {
  using Form = NestedType::Form;
  const Napi::Value members = Field(message, "members");
  if (members.IsUndefined()) return {.type = ToType(message)};
  plan::Require(depth < NestedType::kMaxDepth, "a type nests too deeply");
  const std::string kind = ToText(Field(message, "kind"));
  NestedType type{
      .form = kind == "ARRAY" ? Form::kArray
              : kind == "MAP" ? Form::kMap
                              : Form::kStruct,
      .members = ToVector(Field(members, "types"), [&](Napi::Value member) { return ToNestedType(member, depth + 1); }),
      .names = ToVector(Field(members, "names"), ToText)};
  plan::Require(type.is_well_formed(), "a type lacks its members");
  return type;
}

}  // namespace

load::SinkColumn ToColumn(Napi::Value message) {
  const Napi::Value type = Field(message, "type");
  load::SinkColumn column{ToUint32(Field(message, "fieldId")), ToText(Field(message, "name")), ToType(type)};
  if (column.type.kind == TypeKind::kBinary && !Field(type, "members").IsUndefined()) {
    column.nested = std::make_shared<NestedType>(ToNestedType(type, 0));
    column.max_bytes = packed::kMaxBytes;
  }
  return column;
}

load::SinkSpec ToSinkSpec(Napi::Value sink) {
  const auto to_column = [](Napi::Value message) {
    load::SinkColumn column = ToColumn(message);
    column.nullable = ToBool(Field(message, "nullable"));
    column.max_bytes = ToUint32(Field(message, "maxBytes"));
    column.holds_json = ToBool(Field(message, "holdsJson"));
    return column;
  };
  return {.columns = ToVector(Field(sink, "columns"), to_column),
          .sort_columns = ToVector(Field(sink, "sortColumns"), ToUint32),
          .partition_columns = ToVector(Field(sink, "partitionColumns"), ToUint32),
          .selected_column = ToOptional(Field(sink, "selectedColumn"), ToUint32),
          .origin_column = ToOptional(Field(sink, "originColumn"), ToUint32),
          .defect_column = ToOptional(Field(sink, "defectColumn"), ToUint32),
          .origin_names = ToVector(Field(sink, "originNames"), ToText),
          .bad_rows = ToBadRows(ToText(Field(sink, "badRows"))),
          .blank_is_null = ToBool(Field(sink, "blankIsNull")),
          .time_zone = ToVector(Field(sink, "timeZone"), ToPeriod),
          .single_threaded = ToBool(Field(sink, "singleThreaded")),
          .partition_ranges = ToVector(Field(sink, "partitionRanges"), ToPartitionRange),
          .part_starts = ToVector(Field(sink, "partStarts"), ToUint64),
          .cached_columns = ToVector(Field(sink, "cachedColumns"), ToUint32),
          .filtered_columns = ToVector(Field(sink, "filteredColumns"), ToUint32),
          .moved_column = ToOptional(Field(sink, "movedColumn"), ToUint32),
          .id_column = ToOptional(Field(sink, "idColumn"), ToUint32),
          .max_partitions = ToUint32(Field(sink, "maxPartitions"))};
}

load::TextFormat ToTextFormat(Napi::Value format) {
  auto fields = ToVector(Field(format, "fields"), [](Napi::Value field) {
    return load::TextField{ToText(Field(field, "name")), ToPath(Field(field, "path")),
                           ToOptional(Field(field, "missing"), ToText), ToBool(Field(field, "wholeRow"))};
  });
  const load::Compression compression = ToCompression(ToText(Field(format, "compression")));
  const std::vector<ZonePeriod> time_zone = ToVector(Field(format, "timeZone"), ToPeriod);
  const std::string kind = ToText(Field(format, "messages"));
  using enum load::Messages;
  const load::Messages messages = kind == "NONE" ? kNone : kind == "PLAIN" ? kPlain : kDebezium;
  if (const Napi::Value json = Field(format, "json"); !json.IsUndefined()) {
    return {std::move(fields),
            load::JsonOptions{ToBool(Field(json, "byLine")), ToPath(Field(json, "root")),
                              ToBool(Field(json, "sampledTypes")), ToBool(Field(json, "sampledKeys"))},
            compression, time_zone, messages};
  }
  if (!Field(format, "values").IsUndefined()) return {std::move(fields), load::ValuesOptions{}};
  if (const Napi::Value infile = Field(format, "infile"); !infile.IsUndefined()) {
    return {std::move(fields),
            load::InfileOptions{.field_end = ToBytes(Field(infile, "fieldEnd")),
                                .line_end = ToBytes(Field(infile, "lineEnd")),
                                .line_start = ToBytes(Field(infile, "lineStart")),
                                .enclose = ToBytes(Field(infile, "enclose")),
                                .escape = ToBytes(Field(infile, "escape")),
                                .skip_lines = ToUint32(Field(infile, "skipLines"))},
            compression, time_zone, messages};
  }
  const Napi::Value csv = Field(format, "csv");
  return {std::move(fields),
          load::CsvOptions{.column_separator = ToBytes(Field(csv, "columnSeparator")),
                           .line_delimiter = ToBytes(Field(csv, "lineDelimiter")),
                           .enclose = ToBytes(Field(csv, "enclose")),
                           .escape = ToBytes(Field(csv, "escape")),
                           .trim_double_quotes = ToBool(Field(csv, "trimDoubleQuotes")),
                           .skip_lines = ToUint32(Field(csv, "skipLines")),
                           .header_lines = ToUint32(Field(csv, "headerLines")),
                           .match_header = ToBool(Field(csv, "matchHeader")),
                           .trim_space = ToOptional(Field(csv, "trimSpace"), ToBool),
                           .refuse_quotes = ToBool(Field(csv, "refuseQuotes"))},
          compression, time_zone, messages};
}

Napi::Value LiteralsToJs(Napi::Env env, const std::vector<plan::Literal>& values) {
  auto literals = Napi::Array::New(env);
  for (const plan::Literal& value : values) literals.Set(literals.Length(), LiteralToJs(env, value));
  return literals;
}

Napi::Value RowGroupsToJs(Napi::Env env, const std::vector<parquet::RowGroupStats>& row_groups) {
  auto messages = Napi::Array::New(env);
  for (const parquet::RowGroupStats& row_group : row_groups) {
    auto columns = Napi::Array::New(env);
    for (const parquet::ColumnStats& stats : row_group.columns) {
      auto column = Napi::Object::New(env);
      column.Set("min", LiteralToJs(env, stats.min));
      column.Set("max", LiteralToJs(env, stats.max));
      column.Set("nullCount", stats.null_count);
      column.Set("sketch", stats.sketch);
      column.Set("filter", Napi::Buffer<uint32_t>::Copy(env, stats.filter.data(), stats.filter.size()));
      columns.Set(columns.Length(), column);
    }
    auto message = Napi::Object::New(env);
    message.Set("rowCount", row_group.row_count);
    message.Set("columns", columns);
    messages.Set(messages.Length(), message);
  }
  return messages;
}

Napi::Value CountsToJs(Napi::Env env, const load::RowCounts& counts) {
  auto messages = Napi::Array::New(env);
  for (const auto& [origin, message] : counts.messages) messages.Set(messages.Length(), message);
  auto progress = Napi::Object::New(env);
  progress.Set("totalRows", counts.total_rows);
  progress.Set("badRows", counts.bad_rows);
  progress.Set("unselectedRows", counts.unselected_rows);
  progress.Set("badRowMessages", messages);
  auto parts = Napi::Array::New(env);
  for (const load::RowCounts& part : counts.parts) parts.Set(parts.Length(), CountsToJs(env, part));
  progress.Set("parts", parts);
  progress.Set("firstId", counts.first_id ? std::to_string(*counts.first_id) : "");
  progress.Set("readBytes", 0);
  return progress;
}

}  // namespace bulkhead::binding
