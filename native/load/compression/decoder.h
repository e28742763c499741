#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "load/text/text_file.h"
#include "memory/buffer.h"
#include "scheduler/work_context.h"

// What the decoders of compressed files share. Each runs on one of the query's threads at a time.
namespace bulkhead::load {

// A file's bytes as they are stored, with a view of those ahead. Reading it as a ByteSource gives them unchanged.
class StoredBytes final : public ByteSource {
 public:
  // `name` is for messages. `context` must outlive this.
  StoredBytes(std::unique_ptr<ByteSource> source, std::string name, WorkContext& context);

  // At least `count` bytes, unless the file ends first. Valid until the next Peek or Read.
  std::string_view Peek(size_t count);
  void Skip(size_t count) { ahead_.remove_prefix(count); }
  size_t Read(std::span<char> into) override;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] WorkContext& context() const { return context_; }

 private:
  std::unique_ptr<ByteSource> source_;
  std::string name_;
  WorkContext& context_;
  Buffer buffer_;
  std::string_view ahead_;
};

using StoredBytesPtr = std::unique_ptr<StoredBytes>;

class Decoder : public ByteSource {
 public:
  Decoder(StoredBytesPtr input, const char* codec) : input_(std::move(input)), codec_(codec) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

 protected:
  [[nodiscard]] StoredBytes& input() const { return *input_; }
  [[noreturn]] void Fail(const std::string& problem = "damaged") const;

 private:
  StoredBytesPtr input_;
  const char* codec_;
};

// For a library that takes and gives any number of bytes. A file may be several streams, one after another.
class StreamDecoder : public Decoder {
 public:
  // `step_bytes` is what the library writes in about a millisecond.
  StreamDecoder(StoredBytesPtr input, const char* codec, size_t step_bytes)
      : Decoder(std::move(input), codec), step_bytes_(step_bytes) {}
  size_t Read(std::span<char> into) final;

 protected:
  // Leaves in `in` and `out` what it has not used. True at the end of a stream.
  virtual bool Step(std::string_view& in, std::span<char>& out) = 0;

 private:
  size_t step_bytes_;
  bool between_streams_ = false;
};

// For a format whose blocks are decoded whole.
class BlockDecoder : public Decoder {
 public:
  using Decoder::Decoder;
  size_t Read(std::span<char> into) final;

 protected:
  // Valid until the next call. Nothing at the end of the file.
  virtual std::optional<std::string_view> NextBlock() = 0;
  // Exactly `count` bytes, valid until more are taken.
  std::string_view Take(size_t count);

 private:
  std::string_view block_;
};

// Lets a C library allocate from a query's account. It must outlive the library's state.
class ChargedHeap {
 public:
  explicit ChargedHeap(MemoryAccountPtr memory) : memory_(std::move(memory)) {}

  // Null if the account refuses.
  static void* Allocate(void* heap, size_t size) noexcept;
  static void Free(void* heap, void* address) noexcept;
  // Call once the library has returned, since an exception cannot pass through it.
  void ThrowIfRefused() const;

 private:
  MemoryAccountPtr memory_;
  std::unordered_map<void*, Buffer> buffers_;
  std::exception_ptr refusal_;
};

// Decompresses a source as its first bytes say.
using Decompress = std::unique_ptr<ByteSource> (*)(std::unique_ptr<ByteSource> source, const std::string& name,
                                                   WorkContext& context);

std::unique_ptr<ByteSource> NewZstdDecoder(StoredBytesPtr input);
std::unique_ptr<ByteSource> NewBzip2Decoder(StoredBytesPtr input);
// What the lz4 command writes.
std::unique_ptr<ByteSource> NewLz4FrameDecoder(StoredBytesPtr input);
// What Hadoop's codecs write.
std::unique_ptr<ByteSource> NewLz4BlockDecoder(StoredBytesPtr input);
std::unique_ptr<ByteSource> NewSnappyBlockDecoder(StoredBytesPtr input);

}  // namespace bulkhead::load
