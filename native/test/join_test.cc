#include <map>

#include "exec/join/key_set.h"
#include "test/table_fixtures.h"

namespace bulkhead::testing {
namespace {

using plan::JoinKind;

struct Sides {
  std::vector<Type> key_types;
  uint64_t key_values;
  Int128 spacing;
  size_t probe_rows;
  size_t build_rows;
};

// A number for the condition, a string to carry along, then the keys.
Table Drawn(std::mt19937_64& random, const Sides& sides, size_t count) {
  Table rows(count);
  for (Row& row : rows) {
    row = {Draw(random, kInt, 10, 1, 10), Draw(random, kString, 50, 1, 10)};
    for (const Type type : sides.key_types) row.push_back(Draw(random, type, sides.key_values, sides.spacing, 20));
  }
  return rows;
}

Table Joined(JoinKind kind, const Table& probe, const Table& build, bool has_condition, size_t width) {
  std::multimap<Row, size_t> by_key;
  for (size_t row = 0; row < build.size(); ++row) by_key.emplace(Row(build[row].begin() + 2, build[row].end()), row);
  std::vector<bool> marked(build.size());
  Table result;
  const auto emit = [&](const Row& left, const Row& right) {
    Row& row = result.emplace_back(left);
    row.insert(row.end(), right.begin(), right.end());
  };
  for (const Row& row : probe) {
    const Row key(row.begin() + 2, row.end());
    bool matched = false;
    for (auto [at, end] = by_key.equal_range(key); at != end && std::ranges::none_of(key, IsNull); ++at) {
      const Row& partner = build[at->second];
      if (has_condition && (IsNull(row[0]) || !(row[0] < partner[0]))) continue;
      matched = marked[at->second] = true;
      if (kind <= JoinKind::kLeft) emit(row, partner);
    }
    if (kind == JoinKind::kLeft && !matched) emit(row, Row(width));
    if (kind == (matched ? JoinKind::kSemi : JoinKind::kAnti)) emit(row, {});
  }
  for (size_t row = 0; row < build.size(); ++row) {
    if (kind == (marked[row] ? JoinKind::kBuildSemi : JoinKind::kBuildAnti)) emit(build[row], {});
  }
  return Sorted(result);
}

void CheckJoins(const Sides& sides) {
  std::mt19937_64 random(sides.key_values);
  std::vector<Type> types = {kInt, kString};
  std::vector<plan::Expr> keys;
  for (const Type type : sides.key_types) {
    keys.push_back(Col(types.size(), type));
    types.push_back(type);
  }
  const Table probe = Drawn(random, sides, sides.probe_rows);
  const Table build = Drawn(random, sides, sides.build_rows);
  Database database;
  database.Add(types, probe, true, 5000);
  database.Add(types, build, true, 5000);
  const plan::Expr less = Call(Op::kLess, kBoolean, {Col(0, kInt), Col(types.size(), kInt)});
  for (int kind = 0; kind <= static_cast<int>(JoinKind::kBuildAnti); ++kind) {
    for (const bool has_condition : {false, true}) {
      const plan::Join join{static_cast<JoinKind>(kind), keys, keys,
                            has_condition ? std::optional(less) : std::nullopt};
      const Table rows = database.Run({join, {database.Scan(0), database.Scan(1)}});
      CHECK_MESSAGE((Sorted(rows) == Joined(join.kind, probe, build, has_condition, types.size())), kind, " ",
                    has_condition);
    }
  }
}

TEST_CASE("every kind of join is right on dense, sparse, unique and repeated integer keys") {
  CheckJoins({{kInt}, 100000, 1, 5000, 50});
  CheckJoins({{kInt}, 30, 1, 2100, 100});
  CheckJoins({{kBigInt}, 3000, 1LL << 40, 3000, 3000});
}

TEST_CASE("several integer keys make one word if they fit, and a hash if not") {
  CheckJoins({{kInt, kBigInt, kInt}, 12, 1, 5000, 300});
  CheckJoins({{kBigInt, kBigInt}, 30, 1LL << 40, 5000, 20});
}

TEST_CASE("a join screens the scan beneath a GROUP BY, but not beneath a limit") {
  Table rows;
  for (int row = 0; row < 90000; ++row) rows.push_back({Exact(row / 3)});
  Database database;
  database.Add({kInt}, rows, true);
  database.Add({kInt}, {{Exact(2)}, {Exact(25000)}}, true);
  const auto joined = [&](plan::Node probe) {
    const plan::Join join{JoinKind::kSemi, {Col(0, kInt)}, {Col(0, kInt)}, std::nullopt};
    return Sorted(database.Run({join, {std::move(probe), database.Scan(1)}}));
  };
  const plan::Aggregate count{{Col(0, kInt)}, {{plan::Function::kCount, std::nullopt, kBigInt}}};
  CHECK((joined(Over(database.Scan(), count)) == Table{{Exact(2), Exact(3)}, {Exact(25000), Exact(3)}}));
  // The row group between those two keys was skipped.
  CHECK(database.scanned_rows() == 60002);
  CHECK((joined(Over(Over(database.Scan(), plan::Sort{{{0, false, false}}, 7}), plan::Limit{0, 7})) ==
         Table{{Exact(2)}}));
}

TEST_CASE("joins on strings, floating point, wide and several keys compare the keys themselves") {
  CheckJoins({{kString}, 2000, 1, 3000, 1500});
  CheckJoins({{kDouble, kLargeInt}, 30, Int128{1} << 64, 3000, 500});
}

TEST_CASE("joins with no keys or an empty side") {
  CheckJoins({{}, 1, 1, 3, 3000});
  CheckJoins({{kInt}, 10, 1, 100, 0});
  CheckJoins({{kString}, 10, 1, 0, 100});
}

TEST_CASE("joins stack in one pipeline, with both sides read by several threads") {
  Table rows;
  for (int row = 0; row < 140000; ++row) rows.push_back({Exact(row / 2), Exact(row % 2)});
  Database database;
  database.Add({kInt, kInt}, rows, true);
  const auto join = [&](JoinKind kind, plan::Node probe) {
    return plan::Node{plan::Join{kind, {Col(0, kInt)}, {Col(0, kInt)}, std::nullopt},
                      {std::move(probe), database.Scan()}};
  };
  const plan::Filter odd{Call(Op::kEqual, kBoolean, {Col(3, kInt), Lit(Exact(1), kInt)})};
  const plan::Node joined =
      join(JoinKind::kLeft, join(JoinKind::kSemi, Over(join(JoinKind::kInner, database.Scan()), odd)));
  const auto sum = [](uint32_t column) { return plan::Measure{plan::Function::kSum, Col(column, kInt), kBigInt}; };
  const Table totals = database.Run(Over(joined, plan::Aggregate{{}, {sum(1), sum(3), sum(5)}}));
  CHECK((totals == Table{{Exact(140000), Exact(280000), Exact(140000)}}));
}

TEST_CASE("a join gives all the pairs of the rows that a limit lets through") {
  Database database;
  database.Add({kInt}, {{Exact(1)}, {Exact(2)}}, true);
  database.Add({kInt}, Table(5000, {Exact(1)}), true);
  for (const JoinKind kind : {JoinKind::kInner, JoinKind::kLeft}) {
    const plan::Join join{kind, {Col(0, kInt)}, {Col(0, kInt)}, std::nullopt};
    const Table rows = database.Run({join, {Over(database.Scan(0), plan::Limit{0, 2}), database.Scan(1)}});
    CHECK(rows.size() == (kind == JoinKind::kLeft ? 5001 : 5000));
  }
}

TEST_CASE("a join can be stopped while it walks the hashed chain of another key") {
  std::vector<int64_t> held(500000, 0);
  held.back() = int64_t{1} << 50;
  int64_t colliding = 0;
  const Host host(1);
  host.Run([&] {
    const BlockView words = ViewOfPlain({held.data()}, Lane::kI64, held.size());
    KeySet(words, held.size(), *host.query).WithPositions([&](auto position_of) {
      for (colliding = 1; position_of(colliding) != position_of(0);) ++colliding;
    });
  });
  Table build;
  for (const int64_t word : held) build.push_back({Exact(word)});
  Database database(1);
  database.Add({kBigInt}, Table(kBatchRows, {Exact(colliding)}), true);
  database.Add({kBigInt}, build, true);
  const plan::Join join{JoinKind::kInner, {Col(0, kBigInt)}, {Col(0, kBigInt)}, std::nullopt};
  database.CheckStopsNearCpuLimit({join, {database.Scan(0), database.Scan(1)}});
}

}  // namespace
}  // namespace bulkhead::testing
