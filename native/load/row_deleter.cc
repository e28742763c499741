#include "load/row_deleter.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "column/coding.h"
#include "column/row_set.h"
#include "common/error.h"
#include "common/limits.h"
#include "memory/array.h"

namespace bulkhead::load {
namespace {

constexpr uint32_t kWordBits = 32;
constexpr size_t kPieceBytes = size_t{1} << 20;
// About what a row group costs in a message, besides its rows.
constexpr size_t kGroupBytes = 64;

using Bitmap = Array<uint32_t>;

bool IsValid(FlatColumn column, uint32_t row) { return column.valid == nullptr || column.valid[row] != 0; }
bool IsTrue(FlatColumn column, uint32_t row) {
  return IsValid(column, row) && static_cast<const int8_t*>(column.values)[row] != 0;
}

}  // namespace

struct RowDeleter::Noted {
  Bitmap& Of(uint64_t group, const MemoryAccountPtr& memory) { return groups.try_emplace(group, memory).first->second; }

  void Add(Bitmap& bitmap, size_t index, uint32_t bits) {
    if (index >= bitmap.size()) {
      const size_t more = index + 1 - bitmap.size();
      std::fill_n(bitmap.Extend(more), more, 0);
    }
    has_repeats = has_repeats || (bitmap[index] & bits) != 0;
    bitmap[index] |= bits;
  }

  void Check(const DeleteSpec& spec) const {
    if (has_repeats && !spec.repeat_message.empty()) throw Error(ErrorKind::kInvalid, spec.repeat_message);
  }

  std::unordered_map<uint64_t, Bitmap> groups;
  uint64_t tally = 0;
  bool has_repeats = false;
};

class RowDeleter::Reader final : public StreamReader {
 public:
  Reader(RowDeleter& owner, Noted& noted) : owner_(owner), noted_(noted), source_(owner.rows_.NewReader()) {}

  uint32_t Next() override {
    const DeleteSpec& spec = owner_.spec_;
    while (const uint32_t rows = source_->Next()) {
      NoteIds(rows);
      if (spec.tallied_column) {
        const FlatColumn tallied = source_->Column(*spec.tallied_column);
        for (uint32_t row = 0; row < rows; ++row) noted_.tally += IsTrue(tallied, row) ? 1 : 0;
      }
      if (!spec.stored_column) return rows;
      const FlatColumn stored = source_->Column(*spec.stored_column);
      kept_count_ = 0;
      for (uint32_t row = 0; row < rows; ++row) {
        if (IsTrue(stored, row)) kept_[kept_count_++] = static_cast<uint16_t>(row);
      }
      keeps_all_ = kept_count_ == rows;
      if (kept_count_ > 0) return kept_count_;
    }
    return 0;
  }

  FlatColumn Column(uint32_t index) override {
    const FlatColumn all = source_->Column(index);
    if (keeps_all_) return all;
    const size_t value_bytes = LaneBytes(LaneOf(owner_.types()[index]));
    uint8_t* values =
        picked_.try_emplace(index, owner_.context_.memory(), kBatchRows * (value_bytes + 1)).first->second.data();
    Gather(all.values, value_bytes, kept_.data(), sizeof(uint16_t), kept_count_, values);
    if (all.valid == nullptr) return {values, nullptr};
    uint8_t* valid = values + kBatchRows * value_bytes;
    Gather(all.valid, 1, kept_.data(), sizeof(uint16_t), kept_count_, valid);
    return {values, valid};
  }

 private:
  void NoteIds(uint32_t rows) {
    const FlatColumn ids = source_->Column(owner_.spec_.id_column);
    Bitmap* bitmap = nullptr;
    uint64_t group = 0;
    for (uint32_t row = 0; row < rows; ++row) {
      if (!IsValid(ids, row)) continue;
      const uint64_t id = static_cast<const uint64_t*>(ids.values)[row];
      if (bitmap == nullptr || id >> kRowPositionBits != group) {
        group = id >> kRowPositionBits;
        bitmap = &noted_.Of(group, owner_.context_.memory());
      }
      noted_.Add(*bitmap, id % kBlockRows / kWordBits, 1U << (id % kWordBits));
    }
    noted_.Check(owner_.spec_);
  }

  RowDeleter& owner_;
  Noted& noted_;
  std::unique_ptr<StreamReader> source_;
  bool keeps_all_ = true;
  uint32_t kept_count_ = 0;
  std::array<uint16_t, kBatchRows + 8> kept_{};
  // By column: its values, then their validity.
  std::unordered_map<uint32_t, Buffer> picked_;
};

RowDeleter::RowDeleter(Stream& rows, const DeleteSpec& spec, WorkContext& context)
    : rows_(rows), spec_(spec), context_(context) {
  const auto has = [&](std::optional<uint32_t> column, TypeKind kind) {
    return !column || (*column < rows.types().size() && rows.types()[*column].kind == kind);
  };
  if (!has(spec.id_column, TypeKind::kBigInt) || !has(spec.stored_column, TypeKind::kBoolean) ||
      !has(spec.tallied_column, TypeKind::kBoolean)) {
    throw Error(ErrorKind::kInvalid, "The fragment's columns do not match its sink");
  }
}

RowDeleter::~RowDeleter() = default;

std::unique_ptr<StreamReader> RowDeleter::NewReader() {
  std::unique_lock lock(mutex_);
  Noted& noted = *noted_.emplace_back(std::make_unique<Noted>());
  lock.unlock();
  return std::make_unique<Reader>(*this, noted);
}

void RowDeleter::Drain() {
  context_.RunParallel(max_readers(), [&] {
    const std::unique_ptr<StreamReader> reader = NewReader();
    while (reader->Next() > 0) continue;
  });
}

void RowDeleter::Finish(const std::function<void(DeletedRows)>& take) {
  Noted all;
  for (const std::unique_ptr<Noted>& noted : noted_) {
    all.tally += noted->tally;
    for (auto& [group, bitmap] : noted->groups) {
      context_.Checkpoint();
      Bitmap& united = all.Of(group, context_.memory());
      if (united.size() < bitmap.size()) std::swap(united, bitmap);
      for (size_t index = 0; index < bitmap.size(); ++index) all.Add(united, index, bitmap[index]);
    }
    noted->groups.clear();
  }
  all.Check(spec_);

  DeletedRows piece{{}, all.tally};
  size_t bytes = 0;
  for (const auto& [group, bitmap] : all.groups) {
    context_.Checkpoint();
    piece.groups.emplace_back(group, EncodeRowSet({bitmap.data(), bitmap.size()}));
    bytes += kGroupBytes + piece.groups.back().second.size();
    if (bytes < kPieceBytes) continue;
    take(std::exchange(piece, {}));
    bytes = 0;
  }
  if (!piece.groups.empty() || piece.tally > 0) take(std::move(piece));
}

}  // namespace bulkhead::load
