#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "fragment/piece.h"
#include "scheduler/work_context.h"

namespace bulkhead {

// Carries a fragment's pieces to a reader that may be slow. A piece stays charged until it is acknowledged.
class Outbox {
 public:
  // Must not block. The piece is valid until it is acknowledged. False keeps the later ones back until `Divert`.
  using Deliver = std::function<bool(const Piece&)>;

  // `first_sequence_id` is given when the pieces are MySQL packets, which are numbered in the order of delivery.
  Outbox(std::optional<uint8_t> first_sequence_id, Deliver deliver);

  // Waits, without a CPU slot, while too much is unacknowledged.
  void Send(Piece piece, WorkContext& context);
  // Keeps a thread's last piece for TakeHeld, so that a small result travels with the news that it is complete.
  void Hold(Piece piece);

  // These are safe from any thread.
  // Frees the oldest piece that was delivered, which the reader must be done with.
  void Acknowledge();
  // Once no thread sends. They follow all that were delivered.
  std::vector<Piece> TakeHeld();
  // Gives the pieces that were kept back, and all that follow, to a second reader. `end` is called after the last.
  void Divert(Deliver deliver, std::function<void()> end);
  // No thread will send more. If the first reader has stopped, the held pieces go to the second too.
  void End();

 private:
  // These need order_mutex_, while any thread may send.
  void Number(Piece& piece);
  void Queue(Piece piece);
  void Pass(const Piece& piece);

  // Held through a delivery, which may cost the sender its CPU. So the reader, who acknowledges, must not need it.
  std::mutex order_mutex_;
  // These are guarded by order_mutex_.
  Deliver deliver_;
  std::function<void()> end_;
  std::optional<uint8_t> sequence_id_;
  std::vector<const Piece*> kept_back_;
  bool has_ended_ = false;
  std::mutex mutex_;
  std::condition_variable acknowledged_;
  // These are guarded by mutex_.
  std::deque<Piece> delivered_;
  size_t delivered_bytes_ = 0;
  std::vector<Piece> held_;
};

}  // namespace bulkhead
