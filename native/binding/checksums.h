#pragma once

#include <napi.h>

#include <functional>

#include "cache/supply.h"

namespace bulkhead::binding {

// That of Node's zlib, which only the binding can reach.
uint32_t Crc32(uint32_t checksum, std::span<const uint8_t> bytes);

// Makes a ParquetSupply::verify from the ChunkChecks of src/be/cache/parquet/excerpt.ts.
std::function<void(const cache::Bytes&, WorkContext&)> ToVerifier(Napi::Value checks);

}  // namespace bulkhead::binding
