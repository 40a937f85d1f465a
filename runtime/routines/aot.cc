#include "hlojit/aot.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "hlojit/runtime/routines/aot_model.h"
#include "hlojit/runtime/routines/float_mode.h"
#include "hlojit/runtime/routines/thread_pool.h"

namespace hlojit {
namespace {

const char* CheckProcessor(const hlojit_aot_model& model) {
  const CpuFeatures missing = MissingCpuFeatures(model.needs);
  if (missing == 0) return nullptr;
  thread_local char message[512];
  DescribeMissing(missing, model.cpu, message, sizeof message);
  return message;
}

const char* Run(const hlojit_aot_model& model, const void* const* arguments, void* const* results,
                const hlojit_aot_options& options) {
  if (const char* failure = CheckProcessor(model)) return failure;
  if (options.threads < 0) return "the thread count is negative";
  int64_t threads = 1;
  if (model.uses_threads) threads = options.threads > 0 ? options.threads : DefaultThreadCount();

  const auto needed = [&](int64_t count) {
    return static_cast<size_t>(model.header->ScratchBytes(count) + kScratchAlignment);
  };
  std::unique_ptr<char[]> allocated;
  void* scratch = options.scratch;
  size_t size = options.scratch_bytes;
  if (scratch == nullptr) {
    size = needed(threads);
    allocated = std::make_unique_for_overwrite<char[]>(size);
    scratch = allocated.get();
  }
  if (size < needed(1)) return "the scratch buffer is smaller than the model's SCRATCH_BYTES(1)";
  while (size < needed(threads)) --threads;
  std::align(kScratchAlignment, 0, scratch, size);

  CallbackPool hosts_pool(options.parallel_for, options.pool, threads);
  RunContext context = {
      .cancel = reinterpret_cast<const std::atomic<int32_t>*>(const_cast<int32_t*>(options.cancel)),
      .thread_count = static_cast<int32_t>(threads),
      .seed = options.seed};
  if (options.parallel_for != nullptr) {
    context.pool = &hosts_pool;
  } else if (threads > 1) {
    DefaultThreadPool().Reserve(threads);
    context.pool = &DefaultThreadPool();
  }
  const ScopedFloatMode mode(model.flushes_subnormals ? kFlushingFloatMode : kExactFloatMode);
  const RunStatus status = model.entry(arguments, results, scratch, &context);
  return status == RunStatus::kCancelled ? "the run was cancelled" : context.failure.load();
}

}  // namespace
}  // namespace hlojit

const char* hlojit_aot_run(const hlojit_aot_model* model, const void* const* arguments,
                           void* const* results, const hlojit_aot_options* options) try {
  return hlojit::Run(*model, arguments, results, options ? *options : hlojit_aot_options{});
} catch (const std::bad_alloc&) {
  return "out of memory";
}
