#include "load/staged_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "common/error.h"
#include "memory/spill_file.h"

namespace bulkhead::load {

void StagedFile::Append(std::span<const uint8_t> bytes) {
  size_bytes_ += bytes.size();
  if (held_.size() + bytes.size() > kHeldBytes || (file_ && bytes.size() >= kHeldBytes / 8)) return Store(bytes);
  held_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void StagedFile::MoveTo(std::string& path, std::string& contents) {
  if (!file_) {
    contents = std::move(held_);
    return;
  }
  Store({});
  path = path_;
}

void StagedFile::Store(std::span<const uint8_t> more) {
  try {
    if (!file_) {
      if (mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) File::Check(-1);
      file_.emplace(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    }
    file_->Append({reinterpret_cast<const uint8_t*>(held_.data()), held_.size()});
    file_->Append(more);
    held_.clear();
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    if (code == ENOSPC || code == EDQUOT) throw FullDiskError("the files of a load or export until they are uploaded");
    throw Error(ErrorKind::kStorage, "Cannot write to the disk of the backend's --data-dir: " + error.code().message());
  }
}

}  // namespace bulkhead::load
