#include "exec/profile.h"

#include <atomic>
#include <ctime>
#include <utility>

#include "exec/pipeline.h"

namespace bulkhead {
namespace {

class CountedMemory final : public MemoryAccount {
 public:
  explicit CountedMemory(MemoryAccountPtr parent) : parent_(std::move(parent)) {}

  void Reserve(size_t bytes) override {
    parent_->Reserve(bytes);
    RaiseTo(peak_bytes, used_.Add(bytes));
  }
  void Release(size_t bytes) noexcept override {
    used_.Subtract(bytes);
    parent_->Release(bytes);
  }
  [[nodiscard]] size_t room_bytes() const override { return parent_->room_bytes(); }

  std::atomic<size_t> peak_bytes = 0;

 private:
  const MemoryAccountPtr parent_;
  Tally used_;
};

constexpr uint32_t kNobody = UINT32_MAX;

// Whose CPU time a thread is spending. It holds no pointer, since a query that fails leaves it set.
struct Tenure {
  uint64_t clock_id = 0;
  uint32_t node = kNobody;
  uint64_t since_cpu_nanos = 0;
  uint64_t tick = 0;
};

Tenure& ThreadTenure() {
  thread_local Tenure tenure;
  return tenure;
}

uint64_t NanosOf(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

uint64_t NewClockId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

// Shares out threads' CPU time between the nodes. Reading a thread's time is a system call, which costs as much as a
// batch of a simple scan. So a sampling clock reads it only once the kernel's tick, of a few milliseconds, has moved,
// and gives all the time since the last reading to the node that was running then.
class Profile::Clock {
 public:
  Clock(size_t nodes, Kind kind) : is_sampling_(kind == Kind::kSampled), cpu_nanos_(nodes) {}

  [[nodiscard]] bool is_sampling() const { return is_sampling_; }
  [[nodiscard]] uint64_t cpu_micros(size_t node) const { return cpu_nanos_[node] / 1000; }

  // Gives this thread's time from now on to `node`.
  void SwitchTo(uint32_t node) {
    Tenure& tenure = ThreadTenure();
    if (!is_sampling_ || IsDue(tenure)) Settle(tenure);
    tenure.node = node;
  }

  // The same, where a thread joins or leaves the work. Returns who had its time.
  uint32_t HandOver(uint32_t node) {
    Tenure& tenure = ThreadTenure();
    Settle(tenure);
    return std::exchange(tenure.node, node);
  }

  // Keeps the figures up to date during a long step of one node.
  void Sample() {
    if (Tenure& tenure = ThreadTenure(); IsDue(tenure)) Settle(tenure);
  }

 private:
  [[nodiscard]] bool IsDue(const Tenure& tenure) const {
    return tenure.clock_id != id_ || tenure.tick != NanosOf(CLOCK_MONOTONIC_COARSE);
  }

  void Settle(Tenure& tenure) {
    const uint64_t now = NanosOf(CLOCK_THREAD_CPUTIME_ID);
    const uint32_t node = tenure.clock_id == id_ ? tenure.node : kNobody;
    if (node != kNobody) cpu_nanos_[node] += now - tenure.since_cpu_nanos;
    tenure = {id_, node, now, NanosOf(CLOCK_MONOTONIC_COARSE)};
  }

  const uint64_t id_ = NewClockId();
  const bool is_sampling_;
  std::vector<std::atomic<uint64_t>> cpu_nanos_;
};

class Profile::Meter final : public WorkContext {
 public:
  Meter(WorkContext& query, std::shared_ptr<Clock> clock, uint32_t node)
      : query_(query),
        clock_(std::move(clock)),
        node_(node),
        counted_(std::make_shared<CountedMemory>(query.memory())) {}

  void Checkpoint() override {
    clock_->Sample();
    query_.Checkpoint();
  }
  void RunParallel(uint32_t max_threads, const std::function<void()>& work) override {
    query_.RunParallel(max_threads, [&] {
      const uint32_t before = clock_->HandOver(node_);
      work();
      clock_->HandOver(before);
    });
  }
  void Wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
            const std::function<bool()>& ready) override {
    query_.Wait(lock, changed, ready);
  }
  [[nodiscard]] uint32_t parallelism() const override { return query_.parallelism(); }
  [[nodiscard]] const MemoryAccountPtr& memory() const override { return memory_; }
  [[nodiscard]] size_t Allowance(size_t held_bytes) const override { return query_.Allowance(held_bytes); }
  SpilledBytes TakeSpillSpace(size_t bytes) override {
    spilled_bytes_ += bytes;
    return query_.TakeSpillSpace(bytes);
  }
  void CountScannedRows(uint64_t scanned) override { query_.CountScannedRows(scanned); }

  [[nodiscard]] Clock& clock() const { return *clock_; }
  [[nodiscard]] uint32_t node() const { return node_; }
  [[nodiscard]] OperatorStats Stats() const {
    return {rows, clock_->cpu_micros(node_), counted_->peak_bytes, spilled_bytes_};
  }

  std::atomic<uint64_t> rows = 0;

 private:
  WorkContext& query_;
  const std::shared_ptr<Clock> clock_;
  const uint32_t node_;
  const std::shared_ptr<CountedMemory> counted_;
  const MemoryAccountPtr memory_ = counted_;
  std::atomic<uint64_t> spilled_bytes_ = 0;
};

namespace {

// Rows pass a pipeline's steps first to last, and more are asked for last to first. Each crossing switches the meter.
class MeterStep final : public Step {
 public:
  MeterStep(std::shared_ptr<Profile::Meter> meter, uint32_t reader, Step* beneath)
      : meter_(std::move(meter)), clock_(meter_->clock()), node_(meter_->node()), reader_(reader), beneath_(beneath) {}
  ~MeterStep() override {
    ReportRows();
    clock_.SwitchTo(reader_);
  }

  bool BindMorsel() override {
    ReportRows();
    clock_.SwitchTo(reader_);
    return true;
  }
  void Apply(Batch& batch) override {
    rows_ += batch.live_count();
    if (rows_ >= kRowsPerReport) ReportRows();
    clock_.SwitchTo(reader_);
  }
  bool Resume(Batch& /*batch*/) override {
    clock_.SwitchTo(node_);
    return false;
  }

  Step* unless_sampling() { return clock_.is_sampling() ? beneath_ : this; }

 private:
  // The count is shared between threads.
  static constexpr uint64_t kRowsPerReport = 65'536;

  void ReportRows() { meter_->rows += std::exchange(rows_, 0); }

  const std::shared_ptr<Profile::Meter> meter_;
  Profile::Clock& clock_;
  const uint32_t node_;
  const uint32_t reader_;
  Step* const beneath_;
  uint64_t rows_ = 0;
};

}  // namespace

Profile::Profile(size_t nodes, WorkContext& context, Kind kind) : clock_(std::make_shared<Clock>(nodes, kind)) {
  for (uint32_t node = 0; node < nodes; ++node) meters_.push_back(std::make_shared<Meter>(context, clock_, node));
}

Step* Profile::BeneathSamplers(Step* last) {
  auto* meter = dynamic_cast<MeterStep*>(last);
  return meter == nullptr ? last : meter->unless_sampling();
}

WorkContext& Profile::ContextOf(uint32_t node) { return *meters_.at(node); }

void Profile::Measure(Flow& flow, uint32_t node, std::optional<uint32_t> reader) {
  flow.operators.emplace_back([meter = meters_.at(node), next = reader.value_or(kNobody)](Pipeline& pipeline) {
    pipeline.AddStep(std::make_unique<MeterStep>(meter, next, BeneathSamplers(pipeline.last_step())));
  });
}

std::vector<OperatorStats> Profile::Stats() const {
  std::vector<OperatorStats> stats;
  stats.reserve(meters_.size());
  for (const auto& meter : meters_) stats.push_back(meter->Stats());
  return stats;
}

}  // namespace bulkhead
