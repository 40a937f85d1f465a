// Runs kernels: divides their rows into blocks, and the blocks among threads.
//
// What a kernel runs on is a table in the program's data rather than code, so that a long model
// costs no more to compile than its distinct kernels do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hlojit/runtime/routines/abi.h"
#include "hlojit/runtime/routines/scratch.h"

namespace hlojit {

enum class Space : int32_t { kArgument, kResult, kData, kArena, kSlot, kWorkspace };

struct BufferEntry {
  Space space;
  int32_t index;  // Of the argument, result or slot.
  int64_t offset;
  int64_t row_bytes;  // Not zero for a workspace buffer, which begins at its block's first row.
};

// Here and below, a field that ends in `_at` is an offset into the program's data.
struct StageEntry {
  int32_t function;
  int32_t buffer_count;
  int64_t buffers_at;
  int64_t params_at;
  int64_t scale;  // The stage's rows in each of the kernel's.
};

// Every stage runs on one block of rows before any runs on the next.
struct KernelEntry {
  int64_t rows;
  int64_t grain;       // Blocks begin at multiples of this; the last takes what is left over.
  int64_t max_grains;  // In one block.
  int64_t max_threads;
  int64_t stage_workspace;  // Where the stages' own part of the workspace begins.
  int64_t stage_count;
  int64_t stages_at;
};

// The program's data begins with this.
struct ProgramHeader {
  int64_t arena_bytes;
  int64_t tier_count;
  int64_t tiers_at;
  int64_t kernels_at;

  // Of the arena and the first `threads` workspaces.
  int64_t ScratchBytes(int64_t threads) const {
    const auto* tiers =
        reinterpret_cast<const WorkspaceTier*>(reinterpret_cast<const std::byte*>(this) + tiers_at);
    return arena_bytes + WorkspaceBytes({tiers, static_cast<size_t>(tier_count)}, threads);
  }
};

// One call of a program.
struct Frame {
  const void* const* arguments;
  void* const* results;
  std::byte* scratch;
  RunContext* context;
  const std::byte* data;
  const StageFunction* functions;
  std::byte* const* slots;  // The addresses of the buffers that a loop swaps.
};

// Runs `count` kernels in order, from number `first`.
extern "C" RunStatus hlojit_launch(const Frame* frame, int64_t first, int64_t count);

// A loop calls this when it finds the cancel flag set. Returns whether the run ends there.
extern "C" int32_t hlojit_stops(const RunContext* context);

}  // namespace hlojit
