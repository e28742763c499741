#include "load/export/text_encoder.h"

#include "column/text_values.h"
#include "common/error.h"
#include "load/column_assigner.h"

namespace bulkhead::load {

void TextEncoder::RequireText(std::string_view bytes, const SinkColumn& column) {
  if (IsUtf8(bytes)) return;
  throw Error(ErrorKind::kBadValue, "Cannot export column '" + column.name + "': " + QuoteValue(bytes) +
                                        " is not UTF-8; use Parquet, or select its HEX() or TO_BASE64()");
}

}  // namespace bulkhead::load
