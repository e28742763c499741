#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>
#include <thread>

#include "cache/block_pool.h"
#include "cache/chunk_file.h"
#include "cache/table_scans.h"
#include "common/limits.h"
#include "scheduler/scheduler.h"

namespace bulkhead::cache {
namespace {

constexpr Type kBigInt{TypeKind::kBigInt};
constexpr size_t kMegabyte = size_t{1} << 20;

// About 8 bytes a row.
ChunkPtr MakeChunk(uint32_t rows, const MemoryAccountPtr& owner, uint64_t seed = 1) {
  const auto scratch = std::make_shared<LedgerAccount>("scratch", nullptr);
  ChunkBuilder builder(kBigInt, scratch, owner);
  std::vector<uint64_t> values(kBatchRows);
  for (uint32_t done = 0; done < rows; done += kBatchRows) {
    for (uint64_t& value : values) value = seed = seed * 6364136223846793005 + 1442695040888963407;
    builder.Append({values.data()}, std::min(kBatchRows, rows - done));
  }
  return builder.Finish();
}

struct Engine {
  MemoryLedger ledger{64 * kMegabyte};
  Scheduler scheduler{ledger, 2};

  void Run(const std::function<void(Query&)>& work) {
    const auto query = scheduler.StartQuery("normal");
    const auto done = std::make_shared<std::promise<std::exception_ptr>>();
    auto ended = done->get_future();
    query->Run([&] { work(*query); }, [done](const std::exception_ptr& failure) { done->set_value(failure); });
    if (const auto failure = ended.get()) std::rethrow_exception(failure);
  }
};

// Reads `count` chunks of 80 kB as one query, and gives the number of hits.
int ScanPool(BlockPool& pool, const std::string& group, const std::string& table, int count) {
  static uint64_t reader = 0;
  const Visit visit{group, ++reader};
  int hits = 0;
  for (int i = 0; i < count; ++i) {
    const std::string key = table + std::to_string(i);
    ChunkPtr chunk;
    pool.Find({&key, 1}, visit, {&chunk, 1});
    hits += chunk ? 1 : 0;
    if (!chunk) pool.Insert(key, MakeChunk(10000, pool.account()), visit);
  }
  return hits;
}

TEST_CASE_FIXTURE(Engine, "the pool stays in bounds and keeps hot chunks, and other groups' chunks, through a scan") {
  const auto pool = BlockPool::Create(ledger, 2 * kMegabyte);
  ScanPool(*pool, "a", "hot", 10);
  ScanPool(*pool, "a", "hot", 10);
  ScanPool(*pool, "b", "once", 5);
  ScanPool(*pool, "a", "big", 120);
  CHECK(ledger.pool_bytes() <= 2 * kMegabyte);
  CHECK(pool->TakeTouches(100).size() == 10);
  CHECK(pool->TakeTouches(100).empty());
  CHECK(ScanPool(*pool, "a", "hot", 10) == 10);
  CHECK(ScanPool(*pool, "b", "once", 5) == 5);
}

TEST_CASE("the pool gives way to queries, and to its own newcomers when the ledger is full") {
  MemoryLedger ledger(2 * kMegabyte);
  const auto pool = BlockPool::Create(ledger, 2 * kMegabyte);
  ScanPool(*pool, "a", "first", 20);
  Scheduler scheduler(ledger, 1);
  const auto query = scheduler.StartQuery("a");
  const Buffer held(query->memory(), 3 * kMegabyte / 2);
  CHECK(ledger.pool_bytes() <= kMegabyte / 2);
  ScanPool(*pool, "a", "second", 20);
  CHECK(pool->Contains("second19"));
  pool->Shrink(SIZE_MAX);
  CHECK(ledger.pool_bytes() == 0);
}

std::vector<uint8_t> FileOf(const std::string& key, const Chunk& chunk, Query& query) {
  const auto path = std::filesystem::temp_directory_path() / ("bulkhead-chunk-" + std::to_string(getpid()));
  WriteChunkFile(path, key, chunk, query);
  CHECK(ReadChunkFile(path, {key, kBigInt, chunk.rows}, query.memory(), query)->rows == chunk.rows);
  std::ifstream file(path, std::ios::binary);
  std::filesystem::remove(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE_FIXTURE(Engine, "a cache file is refused after any flipped bit, cut or change of key") {
  Run([](Query& query) {
    const std::string key = "key 1";
    const auto parse = [&](std::span<const uint8_t> bytes, uint64_t rows = 20) {
      const std::array pieces{bytes.first(bytes.size() / 2), bytes.subspan(bytes.size() / 2)};
      return ParseChunkFile(pieces, {key, kBigInt, rows}, query.memory(), query);
    };
    std::vector<uint8_t> bytes = FileOf(key, *MakeChunk(20, query.memory()), query);
    CHECK(parse(bytes)->rows == 20);
    CHECK_THROWS_AS(parse(bytes, 21), Error);
    for (size_t bit = 0; bit < bytes.size() * 8; ++bit) {
      bytes[bit / 8] ^= 1U << (bit % 8);
      CHECK_THROWS_AS(parse(bytes), Error);
      bytes[bit / 8] ^= 1U << (bit % 8);
    }
    for (size_t size = 0; size < bytes.size(); ++size) CHECK_THROWS_AS(parse(std::span(bytes).first(size)), Error);

    std::vector<uint8_t> foreign = FileOf("key 2", *MakeChunk(20, query.memory(), 2), query);
    CHECK_THROWS_AS(parse(foreign), Error);
    std::copy_n(bytes.begin(), 8 + key.size(), foreign.begin());
    CHECK_THROWS_AS(parse(foreign), Error);
  });
}

// Answers each question from a thread of its own. Its first answer for every third split is a file that is not there.
class ThreadSupplier final : public Supplier {
 public:
  explicit ThreadSupplier(MemoryAccountPtr account) : account_(std::move(account)) {}

  void Ask(uint64_t /*reader*/, Want want) override {
    ++asked;
    const std::lock_guard lock(mutex_);
    threads_.emplace_back([this, want = std::move(want)] {
      Supply supply{{{0, std::string("/no/such/file")}}, {}};
      if (want.from_store || want.row_group % 3 != 0) supply.encoded[0].source = MakeChunk(want.rows, account_);
      scans->Deliver(want.id, std::move(supply));
    });
  }
  void Finish(uint64_t /*reader*/, uint64_t /*want_id*/, std::vector<Outcome> /*outcomes*/) override { ++finished; }
  void Join() { threads_.clear(); }

  TableScans* scans = nullptr;
  std::atomic<int> asked = 0;
  std::atomic<int> finished = 0;

 private:
  const MemoryAccountPtr account_;
  std::mutex mutex_;
  std::vector<std::jthread> threads_;
};

TEST_CASE_FIXTURE(Engine, "a scan gives each split once, reads ahead only as it goes on, and asks nothing when warm") {
  constexpr uint32_t kSplits = 90;
  StoredTable table{{{kBigInt, "]"}}, {{"["}}, {}};
  for (uint32_t i = 0; i < kSplits; ++i) table.splits.push_back({0, i, i + 1});
  const auto pool = BlockPool::Create(ledger, 8 * kMegabyte);
  const auto supplier = std::make_shared<ThreadSupplier>(pool->account());
  TableScans scans({pool, nullptr, supplier}, {std::make_shared<StoredTable>(table)}, "normal", 1);
  supplier->scans = &scans;
  const auto read = [&](uint32_t threads, int limit) {
    std::atomic<uint64_t> rows = 0;
    Run([&](Query& query) {
      const auto source = scans.Open({0, {0}}, query);
      query.RunParallel(threads, [&] {
        std::optional<RowGroup> group;
        for (int taken = 0; taken < limit && (group = source->Next()); ++taken) rows += group->columns[0]->rows;
      });
    });
    supplier->Join();
    const int asked = supplier->asked.exchange(0);
    CHECK(supplier->finished.exchange(0) == asked);
    return std::pair(rows.load(), asked);
  };
  CHECK(read(1, 1) == std::pair<uint64_t, int>(1, 2));
  CHECK(read(2, kSplits).first == kSplits * (kSplits + 1) / 2);
  CHECK(read(2, kSplits) == std::pair<uint64_t, int>(kSplits * (kSplits + 1) / 2, 0));
  CHECK(pool->read_ahead()->used_bytes() == 0);
}

}  // namespace
}  // namespace bulkhead::cache
