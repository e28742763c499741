#pragma once

#include <stdexcept>
#include <string>

namespace bulkhead {

// Each maps to one of the codes in src/common/errors.ts.
enum class ErrorKind {
  kCancelled,
  kTimeout,
  kMemoryLimit,
  kLimitExceeded,
  kOutOfRange,
  kBadData,
  kBadValue,
  kStorage,
  kInvalid,
  kNotSupported,
  kUnavailable,
  kInternal,
  // The message is DuckDB's own. src/common/duckdb-errors.ts gives it a code and rewrites it for the user.
  kDuckdb,
};

// Ends one query. Its message is written for the user.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace bulkhead
