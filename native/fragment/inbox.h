#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "exec/stream.h"
#include "fragment/piece.h"

namespace bulkhead {

// The receiving end of an exchange: its senders' pieces, in the order they arrive. Safe from any thread.
class Inbox {
 public:
  // `has_room` is called, and must not block, when a Push that returned false may be followed by more.
  Inbox(std::vector<Type> types, std::function<void()> has_room);

  // Always takes the piece. False asks the senders to pause.
  bool Push(Piece piece);
  // All the senders have ended.
  void End();
  [[nodiscard]] bool paused() const { return paused_; }

  // Throws Error(kInvalid) if called twice. The inbox must outlive the source.
  std::unique_ptr<RowGroupSource> Open(WorkContext& context);

 private:
  class Source;
  std::optional<Piece> Pop(WorkContext& context);

  const std::vector<Type> types_;
  const std::function<void()> has_room_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // These are guarded by mutex_.
  std::deque<Piece> pieces_;
  size_t queued_bytes_ = 0;
  std::atomic<bool> paused_ = false;
  bool ended_ = false;
  bool opened_ = false;
};

}  // namespace bulkhead
