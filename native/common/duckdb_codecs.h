#pragma once

#include <cstddef>
#include <cstdint>

// The parts that we call of zstd, xxHash and LZ4. libduckdb exports its copies of them, and ships no header.
namespace duckdb_zstd {

struct ZSTD_DCtx_s;
struct ZSTD_inBuffer_s {
  const void* src;
  size_t size;
  size_t pos;
};
struct ZSTD_outBuffer_s {
  void* dst;
  size_t size;
  size_t pos;
};
struct ZSTD_customMem {
  void* (*allocate)(void* opaque, size_t size);
  void (*free)(void* opaque, void* address);
  void* opaque;
};

ZSTD_DCtx_s* ZSTD_createDCtx_advanced(ZSTD_customMem memory);
size_t ZSTD_freeDCtx(ZSTD_DCtx_s* state);
size_t ZSTD_decompress(void* output, size_t capacity, const void* input, size_t size);
size_t ZSTD_decompressStream(ZSTD_DCtx_s* state, ZSTD_outBuffer_s* output, ZSTD_inBuffer_s* input);

struct ZSTD_CCtx_s;
enum ZSTD_cParameter : int { ZSTD_c_compressionLevel = 100 };
enum ZSTD_EndDirective : int { ZSTD_e_continue = 0, ZSTD_e_end = 2 };

size_t ZSTD_estimateCStreamSize(int level);
ZSTD_CCtx_s* ZSTD_initStaticCCtx(void* workspace, size_t size);
size_t ZSTD_CCtx_setParameter(ZSTD_CCtx_s* state, ZSTD_cParameter parameter, int value);
size_t ZSTD_CCtx_setPledgedSrcSize(ZSTD_CCtx_s* state, unsigned long long size);
size_t ZSTD_compressBound(size_t size);
size_t ZSTD_compress(void* output, size_t capacity, const void* input, size_t size, int level);
size_t ZSTD_compressStream2(ZSTD_CCtx_s* state, ZSTD_outBuffer_s* output, ZSTD_inBuffer_s* input,
                            ZSTD_EndDirective end);

unsigned ZSTD_isError(size_t result);
const char* ZSTD_getErrorName(size_t result);

struct XXH32_state_s;
uint32_t XXH32(const void* input, size_t size, uint32_t seed);
XXH32_state_s* XXH32_createState();
int XXH32_freeState(XXH32_state_s* state);
int XXH32_reset(XXH32_state_s* state, uint32_t seed);
int XXH32_update(XXH32_state_s* state, const void* input, size_t size);
uint32_t XXH32_digest(const XXH32_state_s* state);

}  // namespace duckdb_zstd

namespace duckdb_lz4 {

// Both give the bytes written, or less than 0.
int LZ4_decompress_safe(const char* input, char* output, int input_size, int capacity);
int LZ4_decompress_safe_usingDict(const char* input, char* output, int input_size, int capacity, const char* history,
                                  int history_size);

}  // namespace duckdb_lz4
