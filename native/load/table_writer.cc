#include "load/table_writer.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "common/error.h"
#include "common/limits.h"
#include "load/load_limits.h"
#include "load/parquet_file.h"
#include "load/partition_ranges.h"
#include "load/row_checker.h"
#include "load/run.h"
#include "load/run_order.h"
#include "scheduler/turns.h"

namespace bulkhead::load {
namespace {

// A thread that could not fill a run of this size would only make the files smaller.
constexpr size_t kBytesPerThread = size_t{128} << 20;

// A scan takes about this much for a moment, each time it decodes a row group.
constexpr size_t kScanBytes = size_t{32} << 20;

// Memory set aside for writing a run, so that other loads do not count on it.
class Headroom {
 public:
  explicit Headroom(MemoryAccountPtr account) : account_(std::move(account)) {}
  Headroom(const Headroom&) = delete;
  Headroom& operator=(const Headroom&) = delete;
  ~Headroom() { Release(); }

  // False unless as much again would be left for other loads, and enough for the scan.
  bool GrowTo(size_t bytes) {
    const size_t more = bytes - std::min(bytes, bytes_);
    if (bytes + more + kScanBytes > account_->room_bytes()) return false;
    account_->Reserve(more);
    bytes_ += more;
    return true;
  }
  void Release() { account_->Release(std::exchange(bytes_, 0)); }

 private:
  MemoryAccountPtr account_;
  size_t bytes_ = 0;
};

class TableWriter {
 public:
  TableWriter(Stream& rows, const SinkSpec& spec, const FileOutput& output, Query& query)
      : stream_(rows), spec_(spec), output_(output), query_(query), turns_(query) {}

  RowCounts Write() {
    const auto threads = static_cast<uint32_t>(
        std::clamp<size_t>(query_.memory()->room_bytes() / kBytesPerThread, 1, query_.parallelism()));
    // A small write stays on one thread, and so in one file.
    auto first = std::make_unique<Worker>(*this, stream_.NewReader());
    const bool more = first->Fill(kBlockRows);
    const std::shared_ptr<StreamReader> shared = stream_.max_readers() == 1 ? first->reader : nullptr;
    std::mutex mutex;
    RowCounts counts;
    query_.RunParallel(more && !spec_.single_threaded ? threads : 1, [&] {
      std::unique_lock lock(mutex);
      std::unique_ptr<Worker> worker = std::move(first);
      lock.unlock();
      if (!worker) worker = std::make_unique<Worker>(*this, shared ? shared : stream_.NewReader());
      Drain(*worker, shared != nullptr);
      lock.lock();
      counts.Add(worker->checker.counts());
    });
    return counts;
  }

 private:
  struct Worker {
    Worker(TableWriter& writer, std::shared_ptr<StreamReader> source)
        : owner(writer),
          reader(std::move(source)),
          checker(writer.spec_, writer.stream_.types(), writer.query_.memory()),
          run(writer.spec_.columns, writer.query_.memory()),
          headroom(writer.query_.memory()) {}

    // Reads until the run is full or has `max_rows`. False at the end of the stream.
    bool Fill(uint32_t max_rows) {
      while (run.rows() < max_rows && HasRoom()) {
        const uint32_t rows = reader->Next();
        if (rows == 0) return false;
        std::span<const uint32_t> kept = checker.Check(*reader, rows);
        // Only a batch of very long strings takes more than one step.
        while (!(kept = kept.subspan(run.Append(checker.columns(), kept, least_bytes()))).empty()) {
          if (!HasRoom()) Flush();
        }
      }
      return true;
    }

    bool HasRoom() {
      const size_t needed = run.rows() * RunOrder::kBytesPerRow + WriterBytes(run);
      return run.bytes() < least_bytes() || (run.bytes() < kMaxRunBytes && headroom.GrowTo(needed));
    }

    // However few its rows, a file takes several batches' worth of memory to write.
    [[nodiscard]] size_t least_bytes() const {
      return std::clamp(kBatchRows * run.row_bytes(), kMinRunBytes, kMaxRowGroupBytes);
    }

    void Flush() {
      if (run.rows() == 0) return;
      headroom.Release();
      const FileOutput& output = owner.output_;
      const RunOrder order(run, owner.spec_, owner.query_);
      for (const std::span<const uint32_t> rows : order.files()) {
        std::string path = output.path_prefix + std::to_string(owner.files_++);
        LocalFile file = WriteParquetFile(run, rows, owner.spec_, std::move(path), output.writers, owner.query_);
        file.partition_key = PartitionKeyOf(owner.spec_, run, rows.front());
        output.take(std::move(file));
      }
      run.Clear(run.bytes() >= kMaxRunBytes);
    }

    TableWriter& owner;
    std::shared_ptr<StreamReader> reader;
    RowChecker checker;
    Run run;
    Headroom headroom;
  };

  // With one reader between them, one worker fills its run while the others write theirs.
  void Drain(Worker& worker, bool shares_reader) {
    for (bool more = true; more; worker.Flush()) {
      std::optional<Turns::Turn> turn;
      if (shares_reader) turn.emplace(turns_);
      more = worker.Fill(UINT32_MAX);
    }
  }

  Stream& stream_;
  const SinkSpec& spec_;
  const FileOutput& output_;
  Query& query_;
  Turns turns_;
  std::atomic<uint64_t> files_ = 0;
};

void CheckSpec(const SinkSpec& spec) {
  const auto is_column = [&](uint32_t position) { return position < spec.columns.size(); };
  if (spec.columns.empty() || !std::ranges::all_of(spec.sort_columns, is_column) ||
      !std::ranges::all_of(spec.partition_columns, is_column)) {
    throw Error(ErrorKind::kInvalid, "The sink names a column that it lacks");
  }
}

}  // namespace

RowCounts WriteTable(Stream& rows, const SinkSpec& spec, const FileOutput& output, Query& query) {
  CheckSpec(spec);
  return TableWriter(rows, spec, output, query).Write();
}

}  // namespace bulkhead::load
