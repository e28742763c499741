#include "duckdb/metered_function.h"

#include <exception>

#include "column/string_ref.h"
#include "common/error.h"
#include "duckdb/owned.h"
#include "duckdb/thread_state.h"

namespace bulkhead::duck {
namespace {

// Charges grow by this much, and start only past it, so that short strings never reach the ledger.
constexpr size_t kStepBytes = size_t{32} << 10;

// That of one call in the SQL, on one thread. DuckDB keeps the call's last batch for as long.
class Charge {
 public:
  Charge() = default;
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() {
    if (bytes_ > 0) account_->Release(bytes_);
  }

  void RaiseTo(size_t bytes, const MemoryAccountPtr& account) {
    const size_t wanted = bytes / kStepBytes * kStepBytes;
    if (wanted <= bytes_) return;
    account_ = account;
    account_->Reserve(wanted - bytes_);
    bytes_ = wanted;
  }

 private:
  MemoryAccountPtr account_;
  size_t bytes_ = 0;
};

void Init(duckdb_init_info info) {
  auto* charge = new Charge;
  HandOver(charge);
  duckdb_scalar_function_init_set_state(info, charge, Delete<Charge>);
}

size_t BytesOf(duckdb_vector texts, idx_t rows) {
  const auto* values = static_cast<const StringRef*>(duckdb_vector_get_data(texts));
  const uint64_t* validity = duckdb_vector_get_validity(texts);
  size_t bytes = 0;
  for (idx_t row = 0; row < rows; ++row) {
    if (validity == nullptr || (validity[row / 64] >> (row % 64) & 1) != 0) bytes += values[row].size();
  }
  return bytes;
}

void Meter(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const idx_t rows = duckdb_data_chunk_get_size(input);
  if (rows == 0) return;
  duckdb_vector texts = duckdb_data_chunk_get_vector(input, 0);
  const auto copies = *static_cast<int32_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 1)));
  Query& query = static_cast<StageHost*>(duckdb_scalar_function_get_extra_info(info))->stages->query();
  auto* charge = static_cast<Charge*>(duckdb_scalar_function_get_state(info));
  TakeOver(charge);
  try {
    // DuckDB looks for an interrupt only between operators, and one operator may hold thousands of calls.
    query.ThrowIfFailed();
    charge->RaiseTo(BytesOf(texts, rows) * copies, query.memory());
    duckdb_vector_reference_vector(output, texts);
  } catch (...) {
    query.Fail(std::current_exception());
    duckdb_scalar_function_set_error(info, "The query failed");
  }
  HandOver(charge);
}

}  // namespace

void RegisterMeteredFunction(duckdb_connection connection, StageHost& host) {
  for (const duckdb_type type_id : {DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_BLOB}) {
    const OwnedScalarFunction owner(duckdb_create_scalar_function());
    const OwnedType type(duckdb_create_logical_type(type_id));
    duckdb_scalar_function function = owner.get();
    duckdb_scalar_function_set_name(function, "metered");
    duckdb_scalar_function_add_parameter(function, type.get());
    duckdb_scalar_function_add_parameter(function, OwnedType(duckdb_create_logical_type(DUCKDB_TYPE_INTEGER)).get());
    duckdb_scalar_function_set_return_type(function, type.get());
    // Otherwise a constant would pass once, and then be copied for every row.
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, &host, nullptr);
    duckdb_scalar_function_set_init(function, Init);
    duckdb_scalar_function_set_function(function, Meter);
    if (duckdb_register_scalar_function(connection, function) != DuckDBSuccess) {
      throw Error(ErrorKind::kInternal, "DuckDB refused the metered function");
    }
  }
}

}  // namespace bulkhead::duck
