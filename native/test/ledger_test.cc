#include "memory/ledger.h"

#include <doctest/doctest.h>

#include "common/error.h"

namespace bulkhead {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;

struct FullPool {
  FullPool() {
    ledger.pool()->Reserve(80 * kMegabyte);
    ledger.SetReclaimer([this](size_t wanted_bytes) { ledger.pool()->Release(wanted_bytes); });
  }

  MemoryLedger ledger{100 * kMegabyte};
  LedgerAccountPtr group = ledger.OpenGroupAccount("etl");
};

TEST_CASE_FIXTURE(FullPool, "the pool shrinks for a query, by no more than it needs") {
  {
    LedgerAccount query("the query", group);
    query.Reserve(50 * kMegabyte);
    query.Release(10 * kMegabyte);
    CHECK(ledger.pool_bytes() == 50 * kMegabyte);
    CHECK(group->used_bytes() == 40 * kMegabyte);
    CHECK(query.peak_bytes() == 50 * kMegabyte);
  }
  CHECK(ledger.used_bytes() == 50 * kMegabyte);
}

TEST_CASE_FIXTURE(FullPool, "a charge that cannot fit names the limit, and changes nothing") {
  CHECK_THROWS_WITH(group->Reserve(101 * kMegabyte),
                    "The memory limit of the backend (--mem-limit) is 100 MB: 80 MB in use, 101 MB more wanted");
  group->SetLimit(30 * kMegabyte);
  CHECK_THROWS_WITH(group->Reserve(31 * kMegabyte), doctest::Contains("workload group etl is 30 MB"));
  CHECK_THROWS_AS(ledger.pool()->Reserve(21 * kMegabyte), Error);
  CHECK(group->used_bytes() == 0);
  CHECK(ledger.used_bytes() == 80 * kMegabyte);
}

}  // namespace
}  // namespace bulkhead
