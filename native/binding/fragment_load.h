#pragma once

#include <napi.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "binding/js_thread.h"
#include "cache/block_pool.h"
#include "load/export/export_spec.h"
#include "load/parquet_file.h"
#include "load/row_deleter.h"
#include "load/text/text_scan.h"
#include "scheduler/query.h"

namespace bulkhead::binding {

// One fragment's text files and sink. The event loop moves their bytes: src/be/load/fragment-load.ts is the other side.
class FragmentLoad {
 public:
  // JavaScript's own memory, so that the query's threads do the copying. A reader's is valid until it asks again.
  using LentBytes = std::deque<std::string_view>;

  // From a LoadSetup.
  explicit FragmentLoad(Napi::Value setup);

  // These two run on the query's threads. The first gives null unless it reads a text table.
  std::unique_ptr<Stream> OpenScan(const plan::Scan& scan, Query& query);
  void Write(Stream& rows, Query& query);

  [[nodiscard]] bool has_sink() const { return sink_ || export_; }
  void Answer(uint64_t request, LentBytes bytes);
  // Puts the chunks of a file that has been given its key into the block pool.
  void Cache(uint64_t file, std::string key_prefix);
  // Whether files may have been written to the folder.
  [[nodiscard]] bool has_used_folder() const { return has_used_folder_; }

 private:
  class RemoteFile;
  struct Uncached {
    std::vector<load::FreshChunk> chunks;
    cache::Fill fill;
  };

  void Export(Stream& rows, Query& query);
  void HandOver(load::LocalFile file, Query& query);
  // Calls the listener with `{request, ...}` and waits, without a CPU slot, for the answer or the query's failure.
  LentBytes Ask(Query& query, std::function<void(Napi::Object event)> describe);
  load::OpenTextFile Opener(uint32_t table, Query& query);

  const JsThread listener_;
  std::map<uint32_t, load::TextTable> tables_;
  std::optional<load::SinkSpec> sink_;
  std::optional<load::ExportSpec> export_;
  std::optional<load::DeleteSpec> deletes_;
  // By table, the files whose bytes came with the fragment.
  std::map<uint32_t, std::vector<std::string>> contents_;
  const std::string folder_;
  // Null if nothing is to be cached.
  std::shared_ptr<cache::BlockPool> pool_;
  std::vector<cache::StoredColumn> cached_as_;
  std::string group_;
  std::atomic<bool> has_used_folder_ = false;
  std::atomic<uint64_t> last_id_ = 0;

  std::mutex mutex_;
  std::condition_variable answered_;
  // All guarded by mutex_.
  std::map<uint64_t, LentBytes> answers_;
  std::map<uint64_t, Uncached> uncached_;
};

}  // namespace bulkhead::binding
