#pragma once

#include <sys/types.h>

#include <chrono>
#include <ctime>
#include <string>
#include <vector>

// What the kernel lets any process do to its own threads. A seccomp filter may refuse some of it, which costs only
// latency, so failures are not reported.
namespace bulkhead::host {

// An empty list stands for all the CPUs that the process's main thread may run on.
void BindThread(pid_t thread, const std::vector<int>& cpus);

// Usable from any thread, for as long as the thread that made it lives.
class ThreadHandle {
 public:
  // Of the calling thread.
  ThreadHandle();

  [[nodiscard]] std::chrono::nanoseconds CpuTime() const;
  // If the thread is running on another CPU, this waits until it has left, which can take milliseconds.
  void Bind(const std::vector<int>& cpus) const { BindThread(id_, cpus); }
  // From now on it runs only where nothing else wants to. Without privileges this cannot be undone.
  void Demote() const;
  // As MakeThisThreadYield.
  void Yield(bool nice) const;

 private:
  pid_t id_;
  clockid_t clock_{};
};

std::chrono::nanoseconds ProcessCpuTime();

// Names the calling thread, as top and perf show it.
void NameThisThread(const std::string& name);

// Lets the process's other threads, the event loop above all, take the CPU from the calling thread when they wake.
// A `nice` thread also gets the smaller part of a CPU that they keep wanting.
void MakeThisThreadYield(bool nice);
// In place of that: it takes the CPU from such threads when it wakes. 0 is the calling thread.
void MakeThreadPrompt(pid_t thread, int nicer_by);

// The same for any thread, 0 being the caller, which besides never takes a CPU from another by waking.
void MakeThreadPatient(pid_t thread, int nicer_by);

// As ThreadHandle::Demote.
void DemoteThread(pid_t thread);

// Moves the calling thread into the cgroup that owns this `tasks` or `cgroup.threads` file.
[[nodiscard]] bool JoinCgroup(const std::string& threads_file);

}  // namespace bulkhead::host
