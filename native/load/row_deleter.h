#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exec/stream.h"

namespace bulkhead::load {

// TableSink.Deletes in load.proto.
struct DeleteSpec {
  uint32_t id_column = 0;
  std::optional<uint32_t> stored_column;
  std::optional<uint32_t> tallied_column;
  std::string repeat_message;
};

struct DeletedRows {
  // Each row group's number, and its rows as EncodeRowSet gives them.
  std::vector<std::pair<uint64_t, std::string>> groups;
  uint64_t tally = 0;
};

// Notes the row ids that pass through it, and leaves out the rows that only delete.
class RowDeleter final : public Stream {
 public:
  // All three must outlive it. Throws Error(kInvalid) if the stream lacks the columns.
  RowDeleter(Stream& rows, const DeleteSpec& spec, WorkContext& context);
  ~RowDeleter() override;

  [[nodiscard]] const std::vector<Type>& types() const override { return rows_.types(); }
  [[nodiscard]] std::optional<uint64_t> max_rows() const override { return rows_.max_rows(); }
  [[nodiscard]] uint32_t max_readers() const override { return rows_.max_readers(); }
  std::unique_ptr<StreamReader> NewReader() override;

  // Reads to the end, for a write that stores nothing.
  void Drain();
  // Once all rows have been read: gives each row group's deletes, about a megabyte at a time.
  void Finish(const std::function<void(DeletedRows)>& take);

 private:
  class Reader;
  struct Noted;

  Stream& rows_;
  const DeleteSpec& spec_;
  WorkContext& context_;
  std::mutex mutex_;
  // One for each reader. Guarded by mutex_.
  std::vector<std::unique_ptr<Noted>> noted_;
};

}  // namespace bulkhead::load
