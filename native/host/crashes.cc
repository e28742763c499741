#include "host/crashes.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <memory>

namespace bulkhead::host {
namespace {

// Enough for a busy event loop to send one reply. The process is damaged, so it gets no longer.
constexpr timespec kLastWords{.tv_sec = 1, .tv_nsec = 0};
// Holds a signal frame with the largest vector registers.
constexpr size_t kSignalStackBytes = size_t{64} << 10;

// Not a thread_local, whose first use on a thread may allocate, which a signal handler must not.
const pthread_key_t kWorkKey = [] {
  pthread_key_t key{};
  pthread_key_create(&key, nullptr);
  return key;
}();

std::atomic<bool> is_reporting = false;
std::atomic<const void*> crashed_work = nullptr;
std::array<struct sigaction, NSIG> earlier_actions;

// A handler cannot run on a stack that has overflowed.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{.ss_sp = bytes_.get(), .ss_flags = 0, .ss_size = kSignalStackBytes};
    sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    sigaltstack(&none, nullptr);
  }

 private:
  std::unique_ptr<void, void (*)(void*)> bytes_{operator new(kSignalStackBytes), operator delete };
};

void OnFatalSignal(int number, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[number];
  if (const void* work = pthread_getspecific(kWorkKey)) {
    const void* none = nullptr;
    crashed_work.compare_exchange_strong(none, work);
    kill(getpid(), SIGUSR2);
    nanosleep(&kLastWords, nullptr);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    // Node catches WebAssembly's traps.
    earlier.sa_sigaction(number, info, context);
    return;
  }
  // It is delivered when this returns, so a core dump shows the place of the fault.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void ReportCrashes() {
  if (is_reporting.exchange(true)) return;
  struct sigaction action {};
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP}) {
    sigaction(number, &action, &earlier_actions[number]);
  }
}

const void* CrashedWork() { return crashed_work; }

Suspect::Suspect(const void* work) : outer_(pthread_getspecific(kWorkKey)) {
  if (is_reporting) {
    thread_local const SignalStack stack;
  }
  pthread_setspecific(kWorkKey, work);
}

Suspect::~Suspect() { pthread_setspecific(kWorkKey, outer_); }

}  // namespace bulkhead::host
