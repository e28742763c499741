#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "column/type.h"
#include "common/zone_period.h"

// TextFormat in table.proto, which documents it.
namespace bulkhead::load {

using JsonStep = std::variant<std::string, uint32_t>;

struct TextField {
  std::string name;
  std::vector<JsonStep> path;
  std::optional<std::string> missing;
  bool whole_row = false;
  // What a scan expects of the values, if it reads them and their type comes from a sample.
  Type sampled_type{TypeKind::kString};
};

struct CsvOptions {
  std::string column_separator;
  std::string line_delimiter;
  std::string enclose;
  std::string escape;
  bool trim_double_quotes = false;
  uint32_t skip_lines = 0;
  uint32_t header_lines = 0;
  bool match_header = false;
  std::optional<bool> trim_space = false;
  bool refuse_quotes = false;
};

struct JsonOptions {
  bool by_line = false;
  std::vector<JsonStep> root;
  bool sampled_types = false;
  bool sampled_keys = false;
};

struct ValuesOptions {};

struct InfileOptions {
  std::string field_end;
  std::string line_end;
  std::string line_start;
  std::string enclose;
  std::string escape;
  uint32_t skip_lines = 0;
};

enum class Compression : uint8_t { kAny, kDeflate, kLz4, kSnappy };

enum class Messages : uint8_t { kNone, kPlain, kDebezium };

struct TextFormat {
  std::vector<TextField> fields;
  std::variant<CsvOptions, JsonOptions, ValuesOptions, InfileOptions> options;
  Compression compression = Compression::kAny;
  std::vector<ZonePeriod> time_zone{};
  Messages messages = Messages::kNone;
};

}  // namespace bulkhead::load
