#include "fragment/local_run.h"

#include "column/lanes.h"
#include "common/error.h"
#include "fragment/mysql_encoder.h"
#include "memory/ledger.h"

namespace bulkhead {
namespace {

class LocalContext final : public WorkContext, public SourceFactory {
 public:
  LocalContext(const LocalLimits& limits, OpenLocalScan open)
      : open_(std::move(open)),
        deadline_(std::chrono::steady_clock::now() + limits.time),
        memory_(std::make_shared<LedgerAccount>("the frontend", nullptr, limits.memory_bytes)) {}

  void Checkpoint() override {
    if (std::chrono::steady_clock::now() > deadline_) throw Error(ErrorKind::kTimeout, "The frontend ran out of time");
  }
  void RunParallel(uint32_t /*max_threads*/, const std::function<void()>& work) override { work(); }
  void Wait(std::unique_lock<std::mutex>& /*lock*/, std::condition_variable& /*changed*/,
            const std::function<bool()>& ready) override {
    if (!ready()) throw Error(ErrorKind::kInternal, "A query's only thread waits for another");
  }
  [[nodiscard]] uint32_t parallelism() const override { return 1; }
  [[nodiscard]] const MemoryAccountPtr& memory() const override { return memory_; }
  [[nodiscard]] size_t Allowance(size_t /*held_bytes*/) const override { return kNoMemoryLimit; }
  SpilledBytes TakeSpillSpace(size_t /*bytes*/) override {
    throw Error(ErrorKind::kMemoryLimit, "The frontend does not spill");
  }
  void CountScannedRows(uint64_t /*rows*/) override {}

  std::unique_ptr<Stream> OpenPlainScan(const plan::Scan& scan) override {
    return open_ ? open_(scan, *this) : nullptr;
  }
  std::unique_ptr<RowGroupSource> OpenScan(const plan::Scan& /*scan*/) override { return OpenExchange(0); }
  std::unique_ptr<RowGroupSource> OpenExchange(uint32_t /*exchange*/) override {
    throw Error(ErrorKind::kInvalid, "The frontend has no rows to read");
  }

 private:
  const OpenLocalScan open_;
  const std::chrono::steady_clock::time_point deadline_;
  const MemoryAccountPtr memory_;
};

bool IsPastLimit(const Error& error) {
  return error.kind() == ErrorKind::kTimeout || error.kind() == ErrorKind::kMemoryLimit;
}

plan::Literal ValueAt(FlatColumn column, Lane lane, uint32_t row) {
  if (column.valid != nullptr && column.valid[row] == 0) return {};
  if (lane == Lane::kString) return std::string(ValuesOf<StringRef>(column)[row].view());
  if (lane == Lane::kF32) return double{ValuesOf<float>(column)[row]};
  if (lane == Lane::kF64) return ValuesOf<double>(column)[row];
  return WithIntegerLane(lane, [&]<class T>(T) { return Int128{ValuesOf<T>(column)[row]}; });
}

}  // namespace

std::optional<std::vector<std::vector<plan::Literal>>> RunLocally(const Fragment& fragment, const LocalLimits& limits) {
  LocalContext context(limits, nullptr);
  std::vector<std::vector<plan::Literal>> rows;
  size_t string_bytes = 0;
  try {
    const std::unique_ptr<Stream> stream = OpenFragment(fragment, context, context);
    const std::unique_ptr<StreamReader> reader = stream->NewReader();
    const std::vector<Type>& types = stream->types();
    while (const uint32_t count = reader->Next()) {
      const size_t first = rows.size();
      if ((first + count) * std::max<size_t>(types.size(), 1) > limits.values) return std::nullopt;
      rows.resize(first + count);
      for (uint32_t index = 0; index < types.size(); ++index) {
        const FlatColumn column = reader->Column(index);
        for (uint32_t row = 0; row < count; ++row) {
          const plan::Literal& value = rows[first + row].emplace_back(ValueAt(column, LaneOf(types[index]), row));
          if (const auto* text = std::get_if<std::string>(&value)) string_bytes += text->size();
          if (string_bytes > limits.string_bytes) return std::nullopt;
        }
      }
    }
  } catch (const Error& error) {
    if (IsPastLimit(error)) return std::nullopt;
    throw;
  }
  return rows;
}

std::optional<std::vector<Piece>> AnswerLocally(const Fragment& fragment, const OpenLocalScan& open, Output output,
                                                uint8_t first_sequence_id, const LocalLimits& limits) {
  LocalContext context(limits, open);
  std::vector<Piece> pieces;
  size_t values = 0;
  size_t bytes = 0;
  try {
    const std::unique_ptr<Stream> stream = OpenFragment(fragment, context, context);
    const std::unique_ptr<StreamReader> reader = stream->NewReader();
    const std::unique_ptr<RowEncoder> encoder = NewEncoder(stream->types(), output, context.memory());
    const auto finish_piece = [&] {
      Piece piece = encoder->Finish();
      mysql::NumberPackets(piece, pieces.empty() ? first_sequence_id : pieces.back().next_sequence_id);
      bytes += piece.data.size();
      if (piece.rows > 0) pieces.push_back(std::move(piece));
    };
    std::vector<FlatColumn> columns(stream->types().size());
    while (const uint32_t count = reader->Next()) {
      values += count * columns.size();
      for (uint32_t index = 0; index < columns.size(); ++index) columns[index] = reader->Column(index);
      for (uint32_t row = 0; row < count;) {
        row = encoder->Append(columns, row, count);
        if (encoder->full()) finish_piece();
        if (values > limits.values || bytes > limits.string_bytes) return std::nullopt;
      }
    }
    finish_piece();
  } catch (const Error& error) {
    if (IsPastLimit(error)) return std::nullopt;
    throw;
  }
  return pieces;
}

}  // namespace bulkhead
