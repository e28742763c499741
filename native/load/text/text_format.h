#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// TextFormat in table.proto, which documents it.
namespace bulkhead::load {

using JsonStep = std::variant<std::string, uint32_t>;

struct TextField {
  std::string name;
  std::vector<JsonStep> path;
  std::optional<std::string> missing;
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
};

struct JsonOptions {
  bool by_line = false;
  std::vector<JsonStep> root;
};

struct ValuesOptions {};

struct TextFormat {
  std::vector<TextField> fields;
  std::variant<CsvOptions, JsonOptions, ValuesOptions> options;
};

}  // namespace bulkhead::load
