#pragma once

#include <cstdint>
#include <type_traits>

#include "column/flat_column.h"
#include "column/string_ref.h"
#include "column/type.h"

// From a lane known at run time to its C++ type: each calls `visit` with a value of that type.
namespace bulkhead {

template <class T>
inline constexpr bool kIsInteger = !std::is_floating_point_v<T> && !std::is_same_v<T, StringRef>;

template <class T>
using Unsigned = typename std::conditional_t<sizeof(T) == 16, std::type_identity<UInt128>, std::make_unsigned<T>>::type;

template <class T>
inline constexpr Lane kLaneOf = std::is_same_v<T, StringRef> ? Lane::kString
                                : std::is_same_v<T, double>  ? Lane::kF64
                                : std::is_same_v<T, float>   ? Lane::kF32
                                                             : static_cast<Lane>(__builtin_ctz(sizeof(T)));

inline constexpr size_t kLaneCount = static_cast<size_t>(Lane::kString) + 1;

inline bool IsIntegerLane(Lane lane) { return lane <= Lane::kI128; }

// The lanes of arithmetic: 32, 64 and 128 bits.
template <class Visit>
decltype(auto) WithNumberLane(Lane lane, Visit&& visit) {
  if (lane <= Lane::kI32) return visit(int32_t{});
  if (lane == Lane::kI64) return visit(int64_t{});
  return visit(Int128{});
}

template <class Visit>
decltype(auto) WithIntegerLane(Lane lane, Visit&& visit) {
  if (lane == Lane::kI8) return visit(int8_t{});
  if (lane == Lane::kI16) return visit(int16_t{});
  return WithNumberLane(lane, visit);
}

// The lanes in which any two values can be compared.
template <class Visit>
decltype(auto) WithOrderedLane(Lane lane, Visit&& visit) {
  if (lane == Lane::kF64) return visit(double{});
  if (lane == Lane::kString) return visit(StringRef{});
  return WithNumberLane(lane, visit);
}

// Every lane that an expression can have.
template <class Visit>
decltype(auto) WithValueLane(Lane lane, Visit&& visit) {
  if (lane == Lane::kI8) return visit(int8_t{});
  return WithOrderedLane(lane, visit);
}

template <class Visit>
decltype(auto) WithCodeBytes(uint32_t bytes, Visit&& visit) {
  if (bytes == 1) return visit(uint8_t{});
  if (bytes == 2) return visit(uint16_t{});
  return visit(uint32_t{});
}

template <class T>
const T* ValuesOf(FlatColumn column) {
  return static_cast<const T*>(column.values);
}

// Between two integer lanes, between the two floating ones, or from a lane to itself.
void ConvertLane(Lane from, const void* values, size_t count, Lane to, void* out);

}  // namespace bulkhead
