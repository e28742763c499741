#pragma once

#include <deque>
#include <vector>

#include "scheduler/policy.h"

namespace bulkhead::test {

// Runs Policy against imaginary threads under a fake clock, as Dispatcher would against real ones.
class Simulation : private Policy::Listener {
 public:
  static constexpr Nanos kStep = std::chrono::microseconds(250);
  static constexpr Nanos kForever = std::chrono::hours(1000);

  // A query of one thread.
  struct Job : Ticket {
    Job(GroupShare& group, Nanos work, Nanos checkpoint_every)
        : Ticket(group, cpu), work(work), checkpoint_every(checkpoint_every) {}

    std::atomic<Nanos> cpu{};
    Nanos work;
    Nanos checkpoint_every;
    Nanos since_checkpoint{};
    Nanos finished_at = Nanos::max();
  };

  explicit Simulation(const CpuPlan& plan) { Configure(plan); }

  // Groups are matched to earlier plans' by position.
  void Configure(const CpuPlan& plan) {
    std::vector<GroupShare*> shares;
    for (size_t i = 0; i < plan.groups.size(); ++i) {
      if (i == groups_.size()) groups_.emplace_back();
      shares.push_back(&groups_[i]);
    }
    policy_.Configure(plan, shares, now_);
  }

  Job& Start(size_t group, Nanos work = kForever, Nanos checkpoint_every = kSlice) {
    Job& job = jobs_.emplace_back(groups_[group], work, checkpoint_every);
    policy_.Request(job, now_);
    return job;
  }

  void StartMany(size_t group, size_t count, Nanos checkpoint_every = kSlice) {
    for (size_t i = 0; i < count; ++i) Start(group, kForever, checkpoint_every);
  }

  void StopAll(size_t group) {
    for (Job& job : jobs_) {
      if (&job.group == &groups_[group]) policy_.Release(job, now_);
    }
  }

  // Gives the cores that each group used on average.
  std::vector<double> Run(Nanos duration) {
    std::vector<double> cores;
    for (const GroupShare& group : groups_) cores.push_back(-Ratio(group.usage.cpu, duration));
    for (const Nanos end = now_ + duration; now_ < end;) Step();
    for (size_t i = 0; i < cores.size(); ++i) cores[i] += Ratio(groups_[i].usage.cpu, duration);
    return cores;
  }

  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] const GroupShare& group(size_t index) const { return groups_[index]; }

 private:
  static double Ratio(Nanos part, Nanos whole) { return std::chrono::duration<double>(part) / whole; }

  void OnGranted(Ticket& /*ticket*/) override {}
  void OnOusted(Ticket& /*ticket*/) override {}

  void Step() {
    now_ += kStep;
    std::vector<Job*> running;
    std::vector<Job*> ousted;
    for (Job& job : jobs_) {
      if (job.state == Ticket::State::kRunning) running.push_back(&job);
      if (job.state == Ticket::State::kOusted) ousted.push_back(&job);
    }
    for (Job* job : running) Advance(*job, kStep);
    // A thread in a long step runs on without its slot. At worst it is not demoted, and takes a core's worth.
    for (Job* job : ousted) Advance(*job, job->checkpoint_every > kSlice ? kStep : Nanos{});
    if (now_ % kTick == Nanos{}) policy_.Tick(now_);
  }

  void Advance(Job& job, Nanos cpu) {
    if (job.state == Ticket::State::kWaiting) return;
    policy_.Charge(job, cpu, now_);
    policy_.ChargeQuota(cpu, now_);
    job.since_checkpoint += cpu;
    if (job.cpu.load() >= job.work) {
      job.finished_at = now_;
      policy_.Release(job, now_);
    } else if (job.since_checkpoint >= job.checkpoint_every || cpu == Nanos{}) {
      job.since_checkpoint = {};
      policy_.Offer(job, now_);
    }
  }

  Nanos now_{};
  std::deque<GroupShare> groups_;
  std::deque<Job> jobs_;
  Policy policy_{*this};
};

}  // namespace bulkhead::test
