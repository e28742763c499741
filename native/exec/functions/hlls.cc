// Functions of HLLs.
#include "exec/functions/text.h"
#include "exec/sketch/hyperloglog.h"

namespace bulkhead {
namespace {

struct OfHash {
  Text operator()(Call& /*call*/, std::optional<int64_t> hash) {
    bytes[0] = hash ? hll::kHashes : hll::kEmpty;
    StoreUnaligned(&bytes[2], hash.value_or(0));
    // So short a result is copied.
    return {bytes.data(), hash ? bytes.size() : 1};
  }

  std::array<char, 2 + sizeof(uint64_t)> bytes{0, 1};
};

struct Reading {
  Reading(const plan::Expr& /*call*/, WorkContext& context) : pacer(context), arena(context.memory()) {}

  // It lasts until the next call.
  std::optional<hll::Stored> Read(Text bytes) {
    arena.Reuse();
    hll::Stored sketch;
    return hll::AddStored(sketch, bytes, arena, pacer) ? std::optional(sketch) : std::nullopt;
  }

  Pacer pacer;
  StringArena arena;
};

struct Cardinality : Reading {
  using Reading::Reading;

  int64_t operator()(Call& /*call*/, MaybeText bytes) {
    if (!bytes) return 0;
    const std::optional<hll::Stored> sketch = Read(*bytes);
    if (!sketch) hll::ThrowDamaged();
    return sketch->Count(pacer);
  }
};

// Checks bytes from outside, and gives them their one form.
struct FromBytes : Reading {
  FromBytes(const plan::Expr& call, WorkContext& context) : Reading(call, context), out(context.memory()) {}

  MaybeText operator()(Call& call, Text bytes) {
    const std::optional<hll::Stored> sketch = Read(bytes);
    if (!sketch) return std::nullopt;
    out.Clear();
    hll::Write(*sketch, out, pacer);
    return call.Keep(out.view());
  }

  StateWriter out;
};

const ScalarFunctions kFunctions{
    RowFunction<OfHash>("hll_of"),
    RowFunction<Cardinality>("hll_cardinality", kCostly),
    RowFunction<FromBytes>("hll_from_bytes", kCostly),
};

}  // namespace
}  // namespace bulkhead
