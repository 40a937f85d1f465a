// A kernel's rows are cut into blocks, and each thread owns an equal run of them. With 8 blocks and
// 2 threads, one starts on blocks 0 to 3 and the other on 4 to 7. Each takes its next block from an
// atomic cursor. When its own have run out, it takes from the other's cursor, so a slow thread
// holds nobody up.
#include "hlojit/runtime/routines/launch.h"

#include <alloca.h>

#include <algorithm>
#include <chrono>
#include <new>

#include "hlojit/runtime/routines/float_mode.h"

namespace hlojit {
namespace {

template <typename T>
const T* DataAt(const Frame& frame, int64_t offset) {
  return reinterpret_cast<const T*>(frame.data + offset);
}

std::byte* Base(const Frame& frame, const BufferEntry& buffer, std::byte* workspace) {
  switch (buffer.space) {
    case Space::kArgument:
      return static_cast<std::byte*>(const_cast<void*>(frame.arguments[buffer.index]));
    case Space::kResult:
      return static_cast<std::byte*>(frame.results[buffer.index]);
    case Space::kData:
      return const_cast<std::byte*>(frame.data);
    case Space::kArena:
      return frame.scratch;
    case Space::kSlot:
      return frame.slots[buffer.index];
    case Space::kWorkspace:
      break;
  }
  return workspace;
}

void RunStage(const Frame& frame, const KernelEntry& kernel, const StageEntry& stage,
              std::byte* workspace, int64_t begin, int64_t end) {
  auto* pointers = static_cast<void**>(alloca((stage.buffer_count + 1) * sizeof(void*)));
  const auto* buffers = DataAt<BufferEntry>(frame, stage.buffers_at);
  for (int i = 0; i < stage.buffer_count; ++i) {
    // In integers: row 0 of a workspace buffer may lie before any object.
    const uintptr_t address = reinterpret_cast<uintptr_t>(Base(frame, buffers[i], workspace)) +
                              buffers[i].offset - begin * buffers[i].row_bytes;
    pointers[i] = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }
  const StageEnvironment environment{frame.data + stage.params_at,
                                     workspace + kernel.stage_workspace, frame.context};
  frame.functions[stage.function](pointers, begin * stage.scale, end * stage.scale, &environment);
}

class KernelRun {
 public:
  KernelRun(const Frame& frame, const KernelEntry& kernel) : frame_(frame), kernel_(kernel) {
    const RunContext& context = *frame.context;
    threads_ =
        context.pool == nullptr ? 1 : std::min<int64_t>(context.thread_count, kernel.max_threads);
    if (threads_ == 1 && kernel.rows <= kernel.max_grains * kernel.grain) return;
    grains_ = kernel.rows / kernel.grain;
    const int64_t rounds = (grains_ - 1) / (kernel.max_grains * threads_) + 1;
    blocks_ = std::min(rounds * threads_, grains_);
  }

  void Run() {
    if (threads_ == 1) return RunBlocks(0, 0, blocks_);
    cursors_ = static_cast<Cursor*>(
        __builtin_alloca_with_align(threads_ * sizeof(Cursor), 8 * alignof(Cursor)));
    for (int64_t t = 0; t < threads_; ++t) new (&cursors_[t]) Cursor{FirstBlock(t)};
    float_mode_ = GetFloatMode();
    frame_.context->pool->Run(
        static_cast<int>(threads_),
        [](void* self, int thread) { static_cast<KernelRun*>(self)->Work(thread); }, this);
  }

 private:
  struct alignas(64) Cursor {
    std::atomic<int64_t> next;
  };

  int64_t FirstBlock(int64_t thread) const { return blocks_ * thread / threads_; }

  // Each thread starts on the same share in every kernel, which is what its cache holds, and then
  // helps the slower ones.
  void Work(int thread) {
    const ScopedFloatMode mode(float_mode_);  // A host's threads may be in any.
    if (blocks_ == threads_) return RunBlocks(thread, thread, thread + 1);
    constexpr int64_t kClaimsPerShare = 16;
    const int64_t claim = std::max<int64_t>(blocks_ / threads_ / kClaimsPerShare, 1);
    for (int64_t i = 0; i < threads_; ++i) {
      const int64_t owner = (thread + i) % threads_;
      const int64_t end = FirstBlock(owner + 1);
      std::atomic<int64_t>& next = cursors_[owner].next;
      while (next.load(std::memory_order_relaxed) < end) {
        const int64_t first = next.fetch_add(claim, std::memory_order_relaxed);
        RunBlocks(thread, first, std::min(first + claim, end));
      }
    }
  }

  int64_t FirstRow(int64_t block) const {
    if (block == 0 || block >= blocks_) return block == 0 ? 0 : kernel_.rows;
    return (grains_ / blocks_ * block + std::min(block, grains_ % blocks_)) * kernel_.grain;
  }

  void RunBlocks(int thread, int64_t first, int64_t last) const {
    std::byte* workspace = frame_.scratch + DataAt<ProgramHeader>(frame_, 0)->ScratchBytes(thread);
    const auto* stages = DataAt<StageEntry>(frame_, kernel_.stages_at);
    for (int64_t block = first, begin = FirstRow(first); block < last; ++block) {
      const int64_t end = FirstRow(block + 1);
      for (int64_t s = 0; s < kernel_.stage_count; ++s) {
        RunStage(frame_, kernel_, stages[s], workspace, begin, end);
      }
      begin = end;
    }
  }

  const Frame& frame_;
  const KernelEntry& kernel_;
  int64_t threads_;
  int64_t grains_ = 1;
  int64_t blocks_ = 1;
  Cursor* cursors_ = nullptr;
  FloatMode float_mode_ = kExactFloatMode;
};

}  // namespace

RunStatus hlojit_launch(const Frame* frame, int64_t first, int64_t count) {
  using Clock = std::chrono::steady_clock;
  const auto* kernels = DataAt<KernelEntry>(*frame, DataAt<ProgramHeader>(*frame, 0)->kernels_at);
  KernelTime* profile = frame->context->profile;
  for (int64_t k = first; k < first + count; ++k) {
    const Clock::time_point start = profile != nullptr ? Clock::now() : Clock::time_point();
    KernelRun(*frame, kernels[k]).Run();
    if (profile != nullptr) {
      profile[k].launches += 1;
      profile[k].nanoseconds += std::chrono::nanoseconds(Clock::now() - start).count();
    }
    if (frame->context->failure.load(std::memory_order_relaxed) != nullptr) {
      return RunStatus::kFailed;
    }
  }
  return RunStatus::kOk;
}

int32_t hlojit_stops(const RunContext* context) {
  return context->should_stop == nullptr || context->should_stop();
}

}  // namespace hlojit
