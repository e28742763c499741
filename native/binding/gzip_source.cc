#include "binding/gzip_source.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/error.h"

namespace bulkhead::binding {
namespace {

// About a millisecond of inflating.
constexpr size_t kStepBytes = size_t{256} << 10;
constexpr int kGzipWindowBits = 16 + MAX_WBITS;

class GzipSource final : public load::ByteSource {
 public:
  GzipSource(std::unique_ptr<load::ByteSource> source, std::string name, WorkContext& context)
      : source_(std::move(source)), name_(std::move(name)), context_(context) {
    for (size_t count = 1; count > 0 && stream_.avail_in < 2; stream_.avail_in += count) {
      count = source_->Read(std::span(input_).subspan(stream_.avail_in));
    }
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    is_gzip_ = std::string_view(input_.data(), stream_.avail_in).starts_with("\x1f\x8b");
    if (is_gzip_ && inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  GzipSource(const GzipSource&) = delete;
  GzipSource& operator=(const GzipSource&) = delete;
  ~GzipSource() override {
    if (is_gzip_) inflateEnd(&stream_);
  }

  size_t Read(std::span<char> into) override {
    if (is_gzip_) return Inflate(into.first(std::min(into.size(), kStepBytes)));
    if (stream_.avail_in == 0) return source_->Read(into);
    const size_t count = std::min<size_t>(into.size(), stream_.avail_in);
    std::copy_n(stream_.next_in, count, into.data());
    stream_.next_in += count;
    stream_.avail_in -= count;
    return count;
  }

 private:
  size_t Inflate(std::span<char> into) {
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    stream_.avail_out = into.size();
    while (stream_.avail_out == into.size()) {
      context_.Checkpoint();
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = source_->Read(input_);
      }
      if (stream_.avail_in == 0 && between_members_) break;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      between_members_ = status == Z_STREAM_END;
      if (between_members_) {
        inflateReset(&stream_);
      } else if (status != Z_OK) {
        throw Error(ErrorKind::kBadData,
                    "The gzip data of " + name_ + " is " + (status == Z_BUF_ERROR ? "cut short" : "damaged"));
      }
    }
    return into.size() - stream_.avail_out;
  }

  std::unique_ptr<load::ByteSource> source_;
  std::string name_;
  WorkContext& context_;
  std::array<char, size_t{64} << 10> input_{};
  z_stream stream_{};
  bool is_gzip_ = false;
  bool between_members_ = false;
};

}  // namespace

std::unique_ptr<load::ByteSource> Gunzipped(std::unique_ptr<load::ByteSource> source, std::string name,
                                            WorkContext& context) {
  return std::make_unique<GzipSource>(std::move(source), std::move(name), context);
}

}  // namespace bulkhead::binding
