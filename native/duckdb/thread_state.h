#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace bulkhead::duck {

// DuckDB passes our functions' states between threads under locks of its own, which ThreadSanitizer cannot see.
#ifdef __SANITIZE_THREAD__
inline void HandOver(void* state) { __tsan_release(state); }
inline void TakeOver(void* state) { __tsan_acquire(state); }
#else
inline void HandOver(void* /*state*/) {}
inline void TakeOver(void* /*state*/) {}
#endif

template <class T>
void Delete(void* object) {
  TakeOver(object);
  delete static_cast<T*>(object);
}

}  // namespace bulkhead::duck
