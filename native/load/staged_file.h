#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/file.h"

namespace bulkhead::load {

// A file that waits to be uploaded. It gathers its bytes in memory, and moves them to the disk past kHeldBytes.
class StagedFile {
 public:
  static constexpr size_t kHeldBytes = size_t{1} << 20;

  // The folder is made if the file needs it. `number` names the file there.
  StagedFile(const std::string& folder, uint64_t number)
      : folder_(folder), path_(folder + "/" + std::to_string(number)) {}

  void Append(std::span<const uint8_t> bytes);
  // Ends the file, and sets one of the two.
  void MoveTo(std::string& path, std::string& contents);

  [[nodiscard]] uint64_t size_bytes() const { return size_bytes_; }

 private:
  // Writes what is held, and then `more`.
  void Store(std::span<const uint8_t> more);

  std::string folder_;
  std::string path_;
  std::string held_;
  uint64_t size_bytes_ = 0;
  std::optional<File> file_;
};

}  // namespace bulkhead::load
