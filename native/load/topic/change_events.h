#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace bulkhead::load {

// Turns Debezium's change events, as Kafka Connect writes them in JSON, into flat rows.
class ChangeEvents {
 public:
  // Gives the row after the change, or before a delete, with `__op` 0 or 1. Empty for an event that changes no row.
  // Valid until the next call. Throws Error(kBadData) for anything else.
  std::string_view Flatten(std::string_view event);

 private:
  // How the event's schema says that a field is written, where that is not as a column reads it.
  struct Encoding {
    enum Kind : uint8_t { kDays, kMillis, kMicros, kNanos, kDecimal, kVariableDecimal } kind;
    uint32_t scale = 0;
  };

  void ReadSchema(std::string_view schema);
  void Append(std::string_view value, Encoding encoding);

  std::string schema_;
  // By the field's name as JSON.
  std::map<std::string, Encoding, std::less<>> encodings_;
  std::string row_;
};

}  // namespace bulkhead::load
