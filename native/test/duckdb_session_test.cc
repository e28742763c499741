#include <doctest/doctest.h>

#include <filesystem>
#include <thread>

#include "duckdb/session.h"
#include "test/fragment_fixtures.h"

namespace bulkhead::testing {
namespace {

constexpr Type kBigInt{TypeKind::kBigInt};
constexpr uint64_t kRows = 100'000;

duck::InstanceOptions Options(size_t memory_bytes = size_t{1} << 30) { return {"", memory_bytes}; }

std::vector<int64_t> FirstColumn(duck::InstancePool& pool, Query& query, const std::string& sql) {
  std::vector<int64_t> values;
  Host::Start(query, [&] {
    duck::Session session(pool, query);
    duck::Result result = session.Run(sql);
    while (auto chunk = result.Next()) {
      const auto* first = static_cast<const int64_t*>(chunk->Column(0, kBigInt).values);
      values.insert(values.end(), first, first + chunk->rows());
    }
  }).get();
  return values;
}

TEST_CASE("queries that fail inside DuckDB share one CPU slot without a deadlock") {
  duck::InstancePool pool(Options());
  Host host(1);
  std::vector<std::future<int64_t>> answers;
  for (int i = 0; i < 6; ++i) {
    answers.push_back(std::async(std::launch::async, [&, i]() -> int64_t {
      const auto query = host.scheduler.StartQuery("test");
      const std::string numbers = " FROM range(" + std::to_string(kRows) + ")";
      if (i % 2 == 0) return static_cast<int64_t>(FirstColumn(pool, *query, "SELECT range" + numbers).size());
      const Error error = ErrorOf([&] { FirstColumn(pool, *query, "SELECT max(range::SMALLINT)" + numbers); });
      return error.kind() == ErrorKind::kDuckdb ? -1 : 0;
    }));
  }
  for (size_t i = 0; i < answers.size(); ++i) CHECK(answers[i].get() == (i % 2 == 0 ? int64_t{kRows} : -1));
}

TEST_CASE("cancelling interrupts a step that never ends") {
  duck::InstancePool pool(Options());
  const Host host(2);
  const auto canceller = std::async(std::launch::async, [&] {
    while (host.ledger.used_bytes() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    host.query->Cancel(Error(ErrorKind::kCancelled, "killed"));
  });
  const Error error =
      ErrorOf([&] { FirstColumn(pool, *host.query, "SELECT max(hash(range)) FROM range(1e15::BIGINT)"); });
  CHECK(std::string(error.what()) == "killed");
}

TEST_CASE("an instance's memory is charged to its query") {
  const std::string endless = "SELECT count(DISTINCT range) FROM range(1e10::BIGINT)";
  constexpr size_t kSmall = size_t{64} << 20;
  const bool ledger_is_smaller = [] {
    bool smaller = false;
    SUBCASE("the ledger stops it") { smaller = true; }
    SUBCASE("DuckDB's own limit stops it") { smaller = false; }
    return smaller;
  }();
  duck::InstancePool pool(Options(ledger_is_smaller ? size_t{2} << 30 : kSmall));
  Host host(2, ledger_is_smaller ? kSmall : size_t{2} << 30);
  CHECK(ErrorOf([&] { FirstColumn(pool, *host.query, endless); }).kind() == ErrorKind::kMemoryLimit);
  CHECK(host.ledger.used_bytes() == 0);
  CHECK(FirstColumn(pool, *host.scheduler.StartQuery("test"), "SELECT count(DISTINCT range) FROM range(1000)").at(0) ==
        1000);
}

TEST_CASE("only one SELECT runs, and it reaches no file, extension or setting") {
  duck::InstancePool pool(Options());
  Host host(1);
  const auto failure = [&](const std::string& sql) {
    return ErrorOf([&] { FirstColumn(pool, *host.scheduler.StartQuery("test"), sql); });
  };
  for (const char* sql : {"", "SELECT 1; SELECT 2", "CREATE MACRO lower(x) AS 1", "SET memory_limit = '1TB'",
                          "CREATE TABLE t (i INT)", "EXPLAIN SELECT 1"}) {
    INFO(std::string(sql));
    CHECK(failure(sql).kind() == ErrorKind::kInvalid);
  }
  CHECK(std::string(failure("FROM read_text('" __FILE__ "')").what()).starts_with("Permission Error"));
  CHECK(FirstColumn(pool, *host.query,
                    "SELECT count(*) FROM duckdb_settings() WHERE (name, value) IN (('lock_configuration', 'true'), "
                    "('autoload_known_extensions', 'false'), ('autoinstall_known_extensions', 'false'))")
            .at(0) == 3);
}

TEST_CASE("an instance starts no threads") {
  const auto threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  const auto before = threads();
  const duck::Instance instance(Options());
  CHECK(threads() <= before);
}

}  // namespace
}  // namespace bulkhead::testing
