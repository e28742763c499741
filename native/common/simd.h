#pragma once

#include <cstddef>

// Loops that the compiler turns into SIMD. NEON is part of arm64; on x86-64 each loop is also compiled for AVX2,
// which is chosen at run time.
namespace bulkhead {

#if defined(__clang__)
#define BULKHEAD_INDEPENDENT_ITERATIONS
#else
#define BULKHEAD_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep") _Pragma("GCC unroll 2")
#endif

#if defined(__x86_64__)
inline const bool kHasAvx2 = (__builtin_cpu_init(), __builtin_cpu_supports("avx2"));

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto RunWithAvx2(Loop loop) {
  return loop();
}
#endif

// `loop` should capture by value, or the compiler must assume that its stores change the captures.
template <class Loop>
auto Vectorized(Loop loop) {
#if defined(__x86_64__)
  if (kHasAvx2) return RunWithAvx2(loop);
#endif
  return loop();
}

// out[i] = function(in[i]...). `out` may be one of the inputs, but must not otherwise overlap them.
template <class Out, class Function, class... In>
void Map(size_t count, Out* out, Function function, const In*... in) {
  Vectorized([=] {
    BULKHEAD_INDEPENDENT_ITERATIONS
    for (size_t i = 0; i < count; ++i) out[i] = static_cast<Out>(function(in[i]...));
  });
}

// total = step(total, in[i]...) over all i.
template <class Total, class Step, class... In>
Total Fold(size_t count, Total start, Step step, const In*... in) {
  return Vectorized([=] {
    Total total = start;
    for (size_t i = 0; i < count; ++i) total = static_cast<Total>(step(total, in[i]...));
    return total;
  });
}

// The total of term(in[i]) over all i. Four quarters are added at once, since each addition waits for the last.
template <class Total, class Term, class In>
Total Sum(size_t count, Term term, const In* in) {
  return Vectorized([=] {
    const size_t quarter = count / 4;
    Total first = 0;
    Total second = 0;
    Total third = 0;
    Total fourth = 0;
    for (size_t i = 0; i < quarter; ++i) {
      first += term(in[i]);
      second += term(in[quarter + i]);
      third += term(in[2 * quarter + i]);
      fourth += term(in[3 * quarter + i]);
    }
    for (size_t i = 4 * quarter; i < count; ++i) first += term(in[i]);
    return first + second + third + fourth;
  });
}

}  // namespace bulkhead
