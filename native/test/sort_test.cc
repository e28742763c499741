#include "test/table_fixtures.h"

namespace bulkhead::testing {
namespace {

bool Precedes(const std::vector<plan::SortKey>& keys, const Row& left, const Row& right) {
  for (const plan::SortKey& key : keys) {
    const Value& a = left[key.column];
    const Value& b = right[key.column];
    if (a == b) continue;
    if (IsNull(a) || IsNull(b)) return IsNull(a) == key.nulls_first;
    return (a < b) != key.descending;
  }
  return false;
}

TEST_CASE("sorts and top-N agree with sorting the rows") {
  std::mt19937_64 random(3);
  const std::vector<Type> types = {kInt, kString, kDouble, kLargeInt};
  Table rows(70000);
  for (size_t row = 0; row < rows.size(); ++row) {
    rows[row] = {row % 97 == 0 ? Value{} : Exact(row / 9000), Draw(random, kString, 40, 1, 30),
                 Draw(random, kDouble, 5000, 1, 3000), Draw(random, kLargeInt, 1000, Int128{1} << 80, 100)};
  }
  Database database;
  database.Add(types, rows, true, 9000);
  for (const std::optional<uint64_t> limit :
       std::vector<std::optional<uint64_t>>{0, 1, 10, 10, 10, 10, 100, 5000, {}}) {
    std::vector<plan::SortKey> keys;
    for (uint32_t column = 0; column < types.size(); ++column)
      keys.push_back({column, random() % 2 == 0, random() % 2 == 0});
    std::shuffle(keys.begin(), keys.end(), random);
    Table expected(std::min<uint64_t>(rows.size(), limit.value_or(rows.size())));
    std::partial_sort_copy(rows.begin(), rows.end(), expected.begin(), expected.end(),
                           [&](const Row& left, const Row& right) { return Precedes(keys, left, right); });
    CHECK((database.Run(Over(database.Scan(), plan::Sort{keys, limit})) == expected));
  }
}

TEST_CASE("LIMIT keeps the order below it, and stops the scan") {
  Table rows;
  for (int row = 0; row < 100000; ++row) rows.push_back({Exact(row)});
  Database database(1);
  database.Add({kInt}, rows, true);
  const plan::Node descending = Over(database.Scan(), plan::Sort{{{0, true, false}}, std::nullopt});
  CHECK((database.Run(Over(descending, plan::Limit{2047, 2})) == Table{{Exact(97952)}, {Exact(97951)}}));
  CHECK(database.Run(Over(database.Scan(), plan::Limit{0, 5})).size() == 5);
  CHECK(database.scanned_rows() == 5);
}

TEST_CASE("an OFFSET counts sorted rows in order, whatever reads it") {
  Table rows;
  for (int row = 0; row < 200000; ++row) rows.push_back({Exact(row)});
  Database database;
  database.Add({kInt}, rows, true);
  const plan::Node window =
      Over(Over(database.Scan(), plan::Sort{{{0, false, false}}, 150002}), plan::Limit{150000, 2});
  const Table expected = {{Exact(150000)}, {Exact(150001)}};
  // The filter's bounds rule out most of the morsels that the offset has to count.
  const plan::Filter late{Call(Op::kGreater, kBoolean, {Col(0, kInt), Lit(Exact(100000), kInt)})};
  CHECK((database.Run(Over(window, late)) == expected));
  const plan::Join semi{plan::JoinKind::kSemi, {Col(0, kInt)}, {Col(0, kInt)}, std::nullopt};
  CHECK((database.Run({semi, {window, database.Scan()}}) == expected));
  CHECK((database.Run({plan::Concat{}, {window}}) == expected));
}

}  // namespace
}  // namespace bulkhead::testing
