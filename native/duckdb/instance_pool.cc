#include "duckdb/instance_pool.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <string>
#include <system_error>
#include <utility>

namespace bulkhead::duck {
namespace {

using Clock = std::chrono::steady_clock;

// A measurement takes about 0.2 ms, and in this time a thread can touch little more than 20 MB.
constexpr auto kMeterPeriod = std::chrono::milliseconds(10);
// What an instance holds beyond what it reports.
constexpr size_t kBaseBytes = size_t{4} << 20;
// An instance that grew past this is made to give its memory back before it idles.
constexpr size_t kKeptBytes = size_t{16} << 20;
// Idle instances are charged to nobody, so few are kept.
constexpr size_t kMostIdle = 8;

bool IsFullDisk(std::string_view message) {
  const auto has = [&](int code) {
    return message.find(std::generic_category().message(code)) != std::string_view::npos;
  };
  return message.starts_with("IO Error") && (has(ENOSPC) || has(EDQUOT));
}

}  // namespace

struct InstancePool::Loan {
  // Held while measuring, and guards what follows.
  std::mutex mutex;
  // Null once the lease has ended.
  std::unique_ptr<Instance> instance;
  Query* query = nullptr;
  Clock::time_point start = Clock::now();
  size_t charged_bytes = 0;
  size_t peak_bytes = 0;

  void Charge(size_t bytes) {
    peak_bytes = std::max(peak_bytes, bytes);
    if (bytes > charged_bytes) query->Absorb(bytes - charged_bytes);
    if (bytes < charged_bytes) query->memory()->Release(charged_bytes - bytes);
    charged_bytes = bytes;
  }

  void Meter() {
    const std::lock_guard lock(mutex);
    if (!instance || Clock::now() - start < kMeterPeriod || !instance->activity().Take()) return;
    query->EnforceCpuTime();
    // A failed query keeps its charge until the system has the memory back.
    if (query->failed()) return;
    try {
      if (const std::optional<size_t> bytes = instance->Measure()) Charge(kBaseBytes + *bytes);
    } catch (...) {
      query->Fail(std::current_exception());
    }
  }
};

InstancePool::InstancePool(InstanceOptions options) : options_(std::move(options)), meter_([this] { MeterLoans(); }) {}

InstancePool::~InstancePool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  meter_.join();
}

void InstancePool::Warm() { KeepInstance(TakeInstance()); }

std::unique_ptr<Instance> InstancePool::TakeInstance() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return std::make_unique<Instance>(options_);
  }
  std::unique_ptr<Instance> instance = std::move(idle_.back());
  idle_.pop_back();
  return instance;
}

void InstancePool::KeepInstance(std::unique_ptr<Instance> instance) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(instance));
}

void InstancePool::MeterLoans() {
  pthread_setname_np(pthread_self(), "duckdb-meter");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !loans_.empty(); });
    if (closing_) return;
    lock.unlock();
    std::this_thread::sleep_for(kMeterPeriod);
    lock.lock();
    const auto loans = loans_;
    lock.unlock();
    for (const auto& loan : loans) loan->Meter();
    lock.lock();
  }
}

InstancePool::Lease::Lease(InstancePool& pool, Query& query) : pool_(pool), loan_(std::make_shared<Loan>()) {
  loan_->query = &query;
  query.memory()->Reserve(kBaseBytes);
  loan_->charged_bytes = loan_->peak_bytes = kBaseBytes;
  try {
    loan_->instance = pool.TakeInstance();
  } catch (...) {
    loan_->Charge(0);
    throw;
  }
  const std::lock_guard lock(pool.mutex_);
  pool.loans_.push_back(loan_);
  pool.changed_.notify_one();
}

InstancePool::Lease::~Lease() {
  {
    const std::lock_guard lock(pool_.mutex_);
    pool_.loans_.remove(loan_);
  }
  const std::lock_guard lock(loan_->mutex);
  try {
    if (loan_->peak_bytes > kKeptBytes) loan_->instance->ReturnFreedMemory();
    if (reusable_) pool_.KeepInstance(std::move(loan_->instance));
  } catch (const Error&) {
    reusable_ = false;
  }
  loan_->instance.reset();
  loan_->Charge(0);
}

void InstancePool::Lease::FailForShortage(std::string_view message) const {
  Query& query = *loan_->query;
  if (IsFullDisk(message)) return query.Cancel(FullDiskError("the files of a load until they are uploaded"));
  if (DuckdbError(std::string(message).c_str()).kind() != ErrorKind::kMemoryLimit) return;
  query.Exceed(
      Limit::kBackendMemory,
      {ErrorKind::kMemoryLimit, "The memory limit for one Parquet file (part of --mem-limit) is " +
                                    Megabytes(pool_.options_.memory_limit_bytes) +
                                    ", and it needs more. This query held " + Megabytes(query.peak_memory_bytes())});
}

Instance& InstancePool::Lease::instance() const { return *loan_->instance; }

}  // namespace bulkhead::duck
