#include "fragment/row_encoder.h"

#include <string>

#include "column/string_ref.h"
#include "common/error.h"
#include "common/limits.h"

namespace bulkhead {

StringSizer::StringSizer(const std::vector<Type>& types) {
  for (uint32_t i = 0; i < types.size(); ++i) {
    if (types[i].is_string()) string_columns_.push_back(i);
  }
}

size_t StringSizer::RowBytes(std::span<const FlatColumn> columns, uint32_t row) const {
  size_t bytes = 0;
  for (const uint32_t index : string_columns_) {
    const FlatColumn& column = columns[index];
    if (column.valid == nullptr || column.valid[row] != 0) {
      bytes += static_cast<const StringRef*>(column.values)[row].size();
    }
  }
  if (bytes > kMaxRowBytes) {
    throw Error(ErrorKind::kLimitExceeded, "A row of the result has " + std::to_string(bytes) +
                                               " bytes; the limit is " + std::to_string(kMaxRowBytes >> 20) + " MiB");
  }
  return bytes;
}

}  // namespace bulkhead
