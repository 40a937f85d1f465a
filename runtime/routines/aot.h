// For C and C++ programs that link a model from `hlojit compile --emit object`. The model's own
// header includes this one, and has the function to call.
//
// Ownership: every buffer is the caller's, and no pointer is kept.
// Threads: any number may run models at once, each with a scratch buffer of its own.
// Failure: a call returns null, or a message that lasts until this thread's next call.
#ifndef HLOJIT_AOT_H_
#define HLOJIT_AOT_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using)

// Zero in a field means its default. Name the fields that you set: later releases may add more.
typedef struct hlojit_aot_options {
  // Of any alignment. The call uses no more threads than it has room for. Null: the call allocates.
  void* scratch;
  size_t scratch_bytes;
  int threads;    // 0: all that the process may use. It changes no result.
  uint64_t seed;  // For `rng`.
  // Calls task(state, i) once for each i below `count`, on any threads and in any order, and
  // returns when all have. Null: hlojit's own threads.
  void (*parallel_for)(void* pool, int count, void (*task)(void* state, int i), void* state);
  void* pool;
  // Once another thread stores a value other than zero there, atomically, loops end in failure.
  const volatile int32_t* cancel;
} hlojit_aot_options;

// For the models' headers.
typedef struct hlojit_aot_model hlojit_aot_model;
const char* hlojit_aot_run(const hlojit_aot_model* model, const void* const* arguments,
                           void* const* results, const hlojit_aot_options* options);

// NOLINTEND(modernize-use-using)
#ifdef __cplusplus
}
#endif

#endif  // HLOJIT_AOT_H_
