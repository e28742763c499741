#pragma once

namespace bulkhead::host {

// From now on, a fatal signal on a thread that has a Suspect stops only that thread at first. The process is sent
// SIGUSR2, and dies of the original signal a moment later, so that it has time to say what killed it.
void ReportCrashes();

// The `work` of the first Suspect whose thread got a fatal signal, or null.
const void* CrashedWork();

// Names what this thread works on, for as long as it lives.
class Suspect {
 public:
  explicit Suspect(const void* work);
  Suspect(const Suspect&) = delete;
  Suspect& operator=(const Suspect&) = delete;
  ~Suspect();

 private:
  const void* outer_;
};

}  // namespace bulkhead::host
