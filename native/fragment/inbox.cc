#include "fragment/inbox.h"

#include <utility>

#include "common/error.h"
#include "fragment/block_codec.h"

namespace bulkhead {

class Inbox::Source final : public RowGroupSource {
 public:
  Source(Inbox& inbox, WorkContext& context) : inbox_(inbox), context_(context) {}

  std::optional<RowGroup> Next() override {
    const std::optional<Piece> piece = inbox_.Pop(context_);
    if (!piece) return std::nullopt;
    return DecodeBlocks(*piece, inbox_.types_, context_.memory());
  }

 private:
  Inbox& inbox_;
  WorkContext& context_;
};

Inbox::Inbox(std::vector<Type> types, std::function<void()> has_room)
    : types_(std::move(types)), has_room_(std::move(has_room)) {}

bool Inbox::Push(Piece piece) {
  const std::lock_guard lock(mutex_);
  queued_bytes_ += piece.weight();
  pieces_.push_back(std::move(piece));
  changed_.notify_one();
  paused_ = paused_ || queued_bytes_ >= kWindowBytes;
  return !paused_;
}

void Inbox::End() {
  const std::lock_guard lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

std::unique_ptr<RowGroupSource> Inbox::Open(WorkContext& context) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(opened_, true)) throw Error(ErrorKind::kInvalid, "The plan reads an exchange twice");
  return std::make_unique<Source>(*this, context);
}

std::optional<Piece> Inbox::Pop(WorkContext& context) {
  std::unique_lock lock(mutex_);
  context.Wait(lock, changed_, [&] { return ended_ || !pieces_.empty(); });
  if (pieces_.empty()) return std::nullopt;
  Piece piece = std::move(pieces_.front());
  pieces_.pop_front();
  queued_bytes_ -= piece.weight();
  if (paused_ && queued_bytes_ <= kWindowBytes / 2) {
    paused_ = false;
    has_room_();
  }
  return piece;
}

}  // namespace bulkhead
