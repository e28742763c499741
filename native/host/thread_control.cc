#include "host/thread_control.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>

namespace bulkhead::host {
namespace {

// Room for 8192 CPUs, the most that Linux can be built for.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

// sched_setattr(2), for which older C libraries have no declaration.
struct SchedulingAttributes {
  uint32_t size = sizeof(SchedulingAttributes);
  uint32_t policy = SCHED_OTHER;
  uint64_t flags = 0;
  int32_t nice = 0;
  uint32_t priority = 0;
  uint64_t runtime_ns = 0;
  uint64_t deadline_ns = 0;
  uint64_t period_ns = 0;
};

// Since Linux 6.12, a waking thread with a shorter time slice than the running one's preempts it at once.
constexpr uint64_t kShortestSliceNs = 100'000;
// Longer than a lookup takes with cold caches.
constexpr uint64_t kPromptSliceNs = 300'000;
// Just above the largest default, since a preempted thread may hold a lock while its peers take their turns.
constexpr uint64_t kEngineSliceNs = 3'200'000;

void SetTimeSlice(pid_t thread, int nicer_by, uint64_t slice_ns, uint32_t policy = SCHED_OTHER) {
  SchedulingAttributes attributes;
  attributes.policy = policy;
  attributes.nice = std::min(getpriority(PRIO_PROCESS, thread) + nicer_by, PRIO_MAX - 1);
  attributes.runtime_ns = slice_ns;
  syscall(SYS_sched_setattr, thread, &attributes, 0);
}

// Ten steps of nice are a ninth of the weight.
void MakeThreadYield(pid_t thread, bool nice) { SetTimeSlice(thread, nice ? 10 : 0, kEngineSliceNs); }

std::chrono::nanoseconds ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void BindThread(pid_t thread, const std::vector<int>& cpus) {
  CpuMask mask{};
  if (cpus.empty()) sched_getaffinity(getpid(), sizeof mask, mask.data());
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(thread, sizeof mask, mask.data());
}

ThreadHandle::ThreadHandle() : id_(gettid()) { pthread_getcpuclockid(pthread_self(), &clock_); }

std::chrono::nanoseconds ThreadHandle::CpuTime() const { return ReadClock(clock_); }

void ThreadHandle::Yield(bool nice) const { MakeThreadYield(id_, nice); }

void ThreadHandle::Demote() const { DemoteThread(id_); }

void DemoteThread(pid_t thread) {
  SetTimeSlice(thread, 0, kShortestSliceNs);
  const sched_param no_priority{};
  sched_setscheduler(thread, SCHED_IDLE, &no_priority);
}

std::chrono::nanoseconds ProcessCpuTime() { return ReadClock(CLOCK_PROCESS_CPUTIME_ID); }

void NameThisThread(const std::string& name) {
  constexpr size_t kLongestName = 15;
  pthread_setname_np(pthread_self(), name.substr(0, kLongestName).c_str());
}

void MakeThisThreadYield(bool nice) { MakeThreadYield(0, nice); }

void MakeThreadPrompt(pid_t thread, int nicer_by) { SetTimeSlice(thread, nicer_by, kPromptSliceNs); }

void MakeThreadPatient(pid_t thread, int nicer_by) { SetTimeSlice(thread, nicer_by, kEngineSliceNs, SCHED_BATCH); }

bool JoinCgroup(const std::string& threads_file) {
  // 0 means the writer, and spares the kernel a global lock that a thread id would need.
  return static_cast<bool>(std::ofstream(threads_file) << 0 << std::flush);
}

}  // namespace bulkhead::host
