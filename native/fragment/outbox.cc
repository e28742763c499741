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
  Queue(std::move(piece));
}

void Outbox::Queue(Piece piece) {
  Number(piece);
  std::unique_lock lock(mutex_);
  const Piece& queued = delivered_.emplace_back(std::move(piece));
  lock.unlock();
  Pass(queued);
}

void Outbox::Pass(const Piece& piece) {
  if (!deliver_) {
    kept_back_.push_back(&piece);
  } else if (!deliver_(piece)) {
    deliver_ = nullptr;
  }
}

void Outbox::Divert(Deliver deliver, std::function<void()> end) {
  const std::lock_guard in_order(order_mutex_);
  deliver_ = std::move(deliver);
  end_ = std::move(end);
  for (const Piece* piece : std::exchange(kept_back_, {})) Pass(*piece);
  if (has_ended_) end_();
}

void Outbox::End() {
  const std::lock_guard in_order(order_mutex_);
  has_ended_ = true;
  if (deliver_ && !end_) return;
  std::unique_lock lock(mutex_);
  std::vector<Piece> held = std::exchange(held_, {});
  for (const Piece& piece : held) delivered_bytes_ += piece.weight();
  lock.unlock();
  for (Piece& piece : held) Queue(std::move(piece));
  if (end_) end_();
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
  const std::lock_guard lock(mutex_);
  for (Piece& piece : held_) Number(piece);
  return std::exchange(held_, {});
}

void Outbox::Number(Piece& piece) {
  if (!sequence_id_) return;
  mysql::NumberPackets(piece, *sequence_id_);
  sequence_id_ = piece.next_sequence_id;
}

}  // namespace bulkhead
