#include "load/table_writer.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>

#include "common/error.h"
#include "common/limits.h"
#include "load/load_limits.h"
#include "load/partition_ranges.h"
#include "load/row_checker.h"
#include "load/run.h"
#include "load/run_order.h"
#include "load/waiting_partitions.h"
#include "scheduler/turns.h"

namespace bulkhead::load {
namespace {

// A thread that could not fill a run of this size would only make the files smaller.
constexpr size_t kBytesPerThread = size_t{128} << 20;

// A scan takes about this much for a moment, each time it decodes a row group.
constexpr size_t kScanBytes = size_t{32} << 20;

// A write of no more, in one row group, is likely to be read soon and displaces little, so all of it is cached.
constexpr size_t kSmallWriteBytes = size_t{16} << 20;

// Once a run has had more partitions than this, the rows of one wait for more unless they are this share of a full run.
constexpr size_t kFilesPerRun = 16;
// Of the spill disk. Past it, the largest waiting partition is written.
constexpr size_t kWaitingBytes = size_t{1} << 30;

// Memory set aside for writing a run, so that other loads do not count on it.
class Headroom {
 public:
  explicit Headroom(MemoryAccountPtr account) : account_(std::move(account)) {}
  Headroom(const Headroom&) = delete;
  Headroom& operator=(const Headroom&) = delete;
  ~Headroom() { Release(); }

  // False unless as much again would be left for other loads, and enough for the scan and `other_bytes`.
  bool GrowTo(size_t bytes, size_t other_bytes) {
    const size_t more = bytes - std::min(bytes, bytes_);
    if (bytes + more + other_bytes + kScanBytes > account_->room_bytes()) return false;
    account_->Reserve(more);
    bytes_ += more;
    return true;
  }
  void Release() { account_->Release(std::exchange(bytes_, 0)); }

 private:
  MemoryAccountPtr account_;
  size_t bytes_ = 0;
};

std::vector<Type> RunTypes(const SinkSpec& spec) {
  std::vector<Type> types;
  types.reserve(spec.columns.size());
  for (const SinkColumn& column : spec.columns) types.push_back(column.type);
  if (spec.moved_column) types.push_back({TypeKind::kBigInt});
  return types;
}

class TableWriter {
 public:
  TableWriter(Stream& rows, const SinkSpec& spec, const FileOutput& output, Query& query)
      : stream_(rows),
        spec_(spec),
        output_(output),
        query_(query),
        types_(RunTypes(spec)),
        waiting_(types_, query),
        ids_(output.reserve_ids, query),
        turns_(query) {}

  RowCounts Write() {
    const size_t affordable =
        std::clamp<size_t>(query_.memory()->room_bytes() / kBytesPerThread, 1, query_.parallelism());
    const auto threads = static_cast<uint32_t>(spec_.single_threaded ? 1 : affordable);
    // A small write stays on one thread, and so in one file.
    auto first = std::make_unique<Worker>(*this, stream_.NewReader());
    if (!first->Fill(kBlockRows) && !has_flushed_) {
      first->runs.Flush(first->runs.run.bytes() <= kSmallWriteBytes ? Rows::kSmallWrite : Rows::kLast);
      return first->checker.counts();
    }
    const std::shared_ptr<StreamReader> shared = stream_.max_readers() == 1 ? first->reader : nullptr;
    std::mutex mutex;
    RowCounts counts;
    query_.RunParallel(threads, [&] {
      std::unique_lock lock(mutex);
      std::unique_ptr<Worker> worker = std::move(first);
      lock.unlock();
      if (!worker) worker = std::make_unique<Worker>(*this, shared ? shared : stream_.NewReader());
      Drain(*worker, shared != nullptr);
      lock.lock();
      counts.Add(worker->checker.counts());
    });
    query_.RunParallel(threads, [&] { RunWriter(*this).WriteWaiting(0); });
    return counts;
  }

 private:
  // What a run holds: rows that more of their partitions may follow, the last of those, or all of a small write.
  enum class Rows : uint8_t { kSome, kLast, kSmallWrite };

  // Fills one run after another, and writes each when it is full.
  struct RunWriter {
    explicit RunWriter(TableWriter& writer)
        : owner(writer), run(writer.types_, writer.query_.memory()), headroom(writer.query_.memory()) {}

    void Add(std::span<const FlatColumn> columns, std::span<const uint32_t> rows, Rows when_full) {
      // Only a batch of very long strings takes more than one step.
      while (!(rows = rows.subspan(run.Append(columns, rows, least_bytes()))).empty()) {
        if (!HasRoom()) Flush(when_full);
      }
    }

    bool HasRoom() {
      const size_t needed = run.rows() * RunOrder::kBytesPerRow + WriterBytes(run);
      return run.bytes() < least_bytes() || (run.bytes() < kMaxRunBytes && headroom.GrowTo(needed, run.growth_bytes()));
    }

    // However few its rows, a file takes several batches' worth of memory to write.
    [[nodiscard]] size_t least_bytes() const {
      return std::clamp(kBatchRows * run.row_bytes(), kMinRunBytes, kMaxRowGroupBytes);
    }

    void Flush(Rows held) {
      if (run.rows() == 0) return;
      owner.has_flushed_ = true;
      headroom.Release();
      const SinkSpec& spec = owner.spec_;
      const RunOrder order(run, spec, owner.query_);
      if (order.files().size() > kFilesPerRun) owner.is_scattered_ = true;
      for (const std::span<const uint32_t> rows : order.files()) {
        const bool is_sliver =
            owner.is_scattered_ && rows.size() * run.bytes() / run.rows() < kMaxRunBytes / kFilesPerRun;
        if (is_sliver && held == Rows::kSome && owner.waiting_.Add(PartitionIdOf(spec, run, rows[0]), run, rows))
          continue;
        LocalFile file = WriteParquetFile(run, rows, spec, owner.output_.options, owner.files_++,
                                          held == Rows::kSmallWrite, owner.query_);
        file.partition_key = PartitionKeyOf(spec, run, rows.front());
        owner.output_.take(std::move(file));
      }
      run.Clear(run.bytes() >= kMaxRunBytes);
    }

    // Until no more than `max_bytes` wait. The run must be empty.
    void WriteWaiting(size_t max_bytes) {
      std::vector<uint32_t> all(kBatchRows);
      std::iota(all.begin(), all.end(), 0);
      const auto add = [&](std::span<const FlatColumn> columns, uint32_t rows) {
        if (!HasRoom()) Flush(Rows::kLast);
        Add(columns, std::span(all).first(rows), Rows::kLast);
      };
      while (owner.waiting_.TakeLargest(max_bytes, add)) Flush(Rows::kLast);
    }

    TableWriter& owner;
    Run run;
    Headroom headroom;
  };

  struct Worker {
    Worker(TableWriter& writer, std::shared_ptr<StreamReader> source)
        : reader(std::move(source)),
          checker(writer.spec_, writer.stream_.types(), writer.query_.memory(), &writer.ids_),
          runs(writer) {}

    // Reads until the run is full or has `max_rows`. False at the end of the stream.
    bool Fill(uint32_t max_rows) {
      while (runs.run.rows() < max_rows && runs.HasRoom()) {
        const uint32_t rows = reader->Next();
        if (rows == 0) return false;
        const std::span<const uint32_t> kept = checker.Check(*reader, rows);
        columns.assign(checker.columns().begin(), checker.columns().end());
        if (const auto moved = runs.owner.spec_.moved_column) columns.push_back(reader->Column(*moved));
        runs.Add(columns, kept, Rows::kSome);
      }
      return true;
    }

    std::shared_ptr<StreamReader> reader;
    RowChecker checker;
    RunWriter runs;
    std::vector<FlatColumn> columns;
  };

  // With one reader between them, one worker fills its run while the others write theirs.
  void Drain(Worker& worker, bool shares_reader) {
    for (bool more = true; more;) {
      if (shares_reader) {
        const Turns::Turn turn(turns_);
        more = worker.Fill(UINT32_MAX);
      } else {
        more = worker.Fill(UINT32_MAX);
      }
      worker.runs.Flush(Rows::kSome);
      worker.runs.WriteWaiting(kWaitingBytes);
    }
  }

  Stream& stream_;
  const SinkSpec& spec_;
  const FileOutput& output_;
  Query& query_;
  const std::vector<Type> types_;
  WaitingPartitions waiting_;
  GeneratedIds ids_;
  Turns turns_;
  std::atomic<bool> is_scattered_ = false;
  std::atomic<bool> has_flushed_ = false;
  std::atomic<uint64_t> files_ = 0;
};

void CheckSpec(const SinkSpec& spec, const std::vector<Type>& given) {
  if (const auto moved = spec.moved_column;
      moved && (*moved >= given.size() || given[*moved].kind != TypeKind::kBigInt)) {
    throw Error(ErrorKind::kInvalid, "The fragment's columns do not match its sink");
  }
  const auto is_column = [&](uint32_t position) { return position < spec.columns.size(); };
  if (spec.columns.empty() || !std::ranges::all_of(spec.sort_columns, is_column) ||
      !std::ranges::all_of(spec.partition_columns, is_column)) {
    throw Error(ErrorKind::kInvalid, "The sink names a column that it lacks");
  }
}

}  // namespace

RowCounts WriteTable(Stream& rows, const SinkSpec& spec, const FileOutput& output, Query& query) {
  CheckSpec(spec, rows.types());
  return TableWriter(rows, spec, output, query).Write();
}

}  // namespace bulkhead::load
