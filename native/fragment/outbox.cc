#include "fragment/outbox.h"

#include <utility>

#include "fragment/mysql_encoder.h"

namespace bulkhead {

Outbox::Outbox(std::optional<uint8_t> first_sequence_id, Deliver deliver)
    : deliver_(std::move(deliver)), sequence_id_(first_sequence_id) {}

void Outbox::Send(Piece piece, WorkContext& context) {
  std::unique_lock lock(mutex_);
  context.Wait(lock, acknowledged_, [&] { return delivered_bytes_ < kWindowBytes; });
  delivered_bytes_ += piece.weight();
  lock.unlock();
  const std::lock_guard in_order(order_mutex_);
  Number(piece);
  lock.lock();
  const Piece& queued = delivered_.emplace_back(std::move(piece));
  lock.unlock();
  deliver_(queued);
}

void Outbox::Hold(Piece piece) {
  const std::lock_guard lock(mutex_);
  if (piece.rows > 0) held_.push_back(std::move(piece));
}

void Outbox::Acknowledge() {
  const std::lock_guard lock(mutex_);
  if (delivered_.empty()) return;
  delivered_bytes_ -= delivered_.front().weight();
  delivered_.pop_front();
  // Waking at half empty lets a thread make several pieces for each wait.
  if (delivered_bytes_ <= kWindowBytes / 2) acknowledged_.notify_all();
}

std::vector<Piece> Outbox::TakeHeld() {
  const std::scoped_lock lock(order_mutex_, mutex_);
  for (Piece& piece : held_) Number(piece);
  return std::exchange(held_, {});
}

void Outbox::Number(Piece& piece) {
  if (!sequence_id_) return;
  mysql::NumberPackets(piece, *sequence_id_);
  sequence_id_ = piece.next_sequence_id;
}

}  // namespace bulkhead
