// hlojit's C API. A program built against this header runs with every later libhlojit.so.1.
//
// Failure: a function that can fail returns null, or an error that the caller frees. It then sets
// its output handle to null. Nothing prints, exits or throws.
// Ownership: a handle is the caller's, to free once; freeing null does nothing. No function keeps
// a pointer that it is given, unless it says so.
// Unloading: `dlclose` is safe, and leaves the library and its threads in place.
// Threads: any thread may call any function, also on one executable at once.
// Options: null means the defaults, and so does zero in a field. Set `size` to the struct's size,
// which lets later releases add fields. The other structs will never change.
#ifndef HLOJIT_C_API_H_
#define HLOJIT_C_API_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using)

// Of the library that is loaded, such as "1.2.0".
const char* hlojit_version(void);

// ---- Errors

typedef struct hlojit_error hlojit_error;

// The numbers are absl::StatusCode's. Others may occur.
enum {
  HLOJIT_CANCELLED = 1,
  HLOJIT_UNKNOWN = 2,  // A custom call failed.
  HLOJIT_INVALID_ARGUMENT = 3,
  HLOJIT_NOT_FOUND = 5,
  HLOJIT_RESOURCE_EXHAUSTED = 8,
  HLOJIT_FAILED_PRECONDITION = 9,
  HLOJIT_UNIMPLEMENTED = 12,
  HLOJIT_INTERNAL = 13,
  HLOJIT_DATA_LOSS = 15
};

int32_t hlojit_error_code(const hlojit_error* error);
const char* hlojit_error_message(const hlojit_error* error);  // It lasts as long as the error.
void hlojit_error_free(hlojit_error* error);

// ---- Arrays: dense, row-major, and aligned to their element. Tuples are flattened depth first.

// The numbers are XLA's. An element that is narrower than a byte takes the low bits of one.
enum {
  HLOJIT_PRED = 1,
  HLOJIT_S2 = 26,
  HLOJIT_S4 = 21,
  HLOJIT_S8 = 2,
  HLOJIT_S16 = 3,
  HLOJIT_S32 = 4,
  HLOJIT_S64 = 5,
  HLOJIT_U2 = 27,
  HLOJIT_U4 = 22,
  HLOJIT_U8 = 6,
  HLOJIT_U16 = 7,
  HLOJIT_U32 = 8,
  HLOJIT_U64 = 9,
  HLOJIT_F4E2M1FN = 32,
  HLOJIT_F8E3M4 = 29,
  HLOJIT_F8E4M3 = 28,
  HLOJIT_F8E4M3FN = 20,
  HLOJIT_F8E4M3FNUZ = 25,
  HLOJIT_F8E4M3B11FNUZ = 23,
  HLOJIT_F8E5M2 = 19,
  HLOJIT_F8E5M2FNUZ = 24,
  HLOJIT_F8E8M0FNU = 33,
  HLOJIT_BF16 = 16,
  HLOJIT_F16 = 10,
  HLOJIT_F32 = 11,
  HLOJIT_F64 = 12,
  HLOJIT_C64 = 15,
  HLOJIT_C128 = 18,
  HLOJIT_TOKEN = 17  // It has no bytes, and its data may be null.
};

typedef struct hlojit_shape {
  int32_t type;
  int32_t rank;
  const int64_t* dims;
} hlojit_shape;

typedef struct hlojit_input {
  hlojit_shape shape;
  const void* data;
} hlojit_input;

typedef struct hlojit_output {
  hlojit_shape shape;
  void* data;
} hlojit_output;

// The size of an array, or 0 if `shape` is no shape.
size_t hlojit_byte_size(hlojit_shape shape);

// ---- Custom calls

// One run of a `custom-call`, without its tokens. All of it lasts until the function returns.
typedef struct hlojit_frame hlojit_frame;

size_t hlojit_frame_operand_count(const hlojit_frame* frame);
size_t hlojit_frame_result_count(const hlojit_frame* frame);
// Past the count, these two give zeros.
hlojit_input hlojit_frame_operand(const hlojit_frame* frame, size_t index);
hlojit_output hlojit_frame_result(const hlojit_frame* frame, size_t index);
// The `backend_config`: `*size` bytes, with no terminator.
const char* hlojit_frame_config(const hlojit_frame* frame, size_t* size);

typedef struct hlojit_custom_call {
  const char* target;
  // Runs on the thread that runs the executable. Returns null, or a message, which is copied at
  // once and ends the run.
  const char* (*function)(void* user_data, const hlojit_frame* frame);
  void* user_data;  // The executable keeps this pointer.
} hlojit_custom_call;

// ---- Executables

typedef struct hlojit_executable hlojit_executable;

// A result that is computed over an argument, in place if a call gives one buffer for both.
typedef struct hlojit_donation {
  int32_t argument;
  int32_t result;
} hlojit_donation;

enum {
  HLOJIT_FAST_MATH = 1,        // Allows FMA, reciprocals and dropped roundings.
  HLOJIT_FLUSH_SUBNORMALS = 2  // Calls run in the processor's flush-to-zero modes.
};

typedef struct hlojit_compile_options {
  size_t size;
  const char* name;  // What messages call the module.
  const char* cpu;   // LLVM's name for a processor. Null: this one.
  int32_t threads;   // For compiling, and for calls. 0: all that the process may use.
  uint32_t flags;
  const hlojit_donation* donations;  // Null: those that the module declares.
  size_t donation_count;
  const hlojit_custom_call* custom_calls;
  size_t custom_call_count;
  const char* cache_dir;  // If set, machine code is kept in this folder and found there again.
  // For StableHLO with `?` in its types: the shape of each argument.
  const hlojit_shape* argument_shapes;
  size_t argument_shape_count;
} hlojit_compile_options;

// Both of these also take StableHLO, as text, bytecode or a jax.export file, known by its content.
// `text` is HLO text, and needs no terminator.
hlojit_error* hlojit_compile_text(const char* text, size_t size,
                                  const hlojit_compile_options* options,
                                  hlojit_executable** executable);
// `bytes` are an HloModuleProto or an HloProto.
hlojit_error* hlojit_compile_proto(const void* bytes, size_t size,
                                   const hlojit_compile_options* options,
                                   hlojit_executable** executable);
// The code goes once its prepared calls are freed too.
void hlojit_executable_free(hlojit_executable* executable);

// The caller gives `*bytes` to hlojit_bytes_free.
hlojit_error* hlojit_save(const hlojit_executable* executable, void** bytes, size_t* size);
void hlojit_bytes_free(void* bytes);
// Refuses bytes that are damaged. If they are from another build of hlojit, or for a better
// processor, their module is compiled again. They hold machine code, so load only what you trust.
// Of `options`, `threads`, `custom_calls` and `cache_dir` count.
hlojit_error* hlojit_load(const void* bytes, size_t size, const hlojit_compile_options* options,
                          hlojit_executable** executable);

size_t hlojit_argument_count(const hlojit_executable* executable);
size_t hlojit_result_count(const hlojit_executable* executable);
// The dimensions last as long as the executable. Past the count, these two give zeros.
hlojit_shape hlojit_argument_shape(const hlojit_executable* executable, size_t index);
hlojit_shape hlojit_result_shape(const hlojit_executable* executable, size_t index);
// Whether some result's size is known only at run time. The result shapes are then bounds, and end
// with one more: an S32 array that gets every true dimension of every other result, in order. Each
// result is dense and row-major at its true size, from the start of its buffer.
int32_t hlojit_has_dynamic_results(const hlojit_executable* executable);
// The argument that is donated to a result, or -1.
int32_t hlojit_donor(const hlojit_executable* executable, size_t result);

// ---- Calls

// Calls task(state, i) once for each i below `count`, on any threads and in any order, and returns
// when all have. No task waits for another.
typedef void (*hlojit_parallel_for)(void* pool, int count, void (*task)(void* state, int i),
                                    void* state);

typedef struct hlojit_run_options {
  size_t size;
  int64_t threads;  // 0: the executable's. It changes no result. With `parallel_for`, set it.
  uint64_t seed;    // For `rng`.
  hlojit_parallel_for parallel_for;  // Null: hlojit's own threads.
  void* pool;                        // For `parallel_for`.
  // Once another thread stores a value other than zero there, atomically, loops end with
  // HLOJIT_CANCELLED.
  const volatile int32_t* cancel;
} hlojit_run_options;

// Reads `arguments` and fills `results`. A result overlaps nothing, except that it may be the very
// buffer of its donor. Unless that holds and all have the module's shapes, nothing runs. After any
// other failure, the results are unspecified.
hlojit_error* hlojit_run(const hlojit_executable* executable, const hlojit_input* arguments,
                         size_t argument_count, const hlojit_output* results, size_t result_count,
                         const hlojit_run_options* options);

// An executable with its scratch memory in hand, for one thread at a time.
typedef struct hlojit_call hlojit_call;

// The call keeps `pool` and `cancel`.
hlojit_error* hlojit_prepare(const hlojit_executable* executable, const hlojit_run_options* options,
                             hlojit_call** call);
// hlojit_run without the checks. Unless it fails, it allocates nothing and takes no lock.
hlojit_error* hlojit_call_run(hlojit_call* call, const void* const* arguments,
                              void* const* results);
void hlojit_call_free(hlojit_call* call);

// NOLINTEND(modernize-use-using)
#ifdef __cplusplus
}
#endif

#endif  // HLOJIT_C_API_H_
