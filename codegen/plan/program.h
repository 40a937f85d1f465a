// The form between HLO and LLVM IR: steps in a fixed order, on buffers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "hlojit/codegen/plan/loops/loop_nest.h"
#include "hlojit/runtime/plans/routine_plan.h"
#include "hlojit/runtime/routines/scratch.h"

namespace hlojit {

// Each array value starts with a buffer of its own; planning then merges some into others.
using BufferId = int;

struct PlannedBuffer {
  enum class Location : uint8_t {
    kArgument,
    kResult,
    kConstant,
    kArena,
    kWorkspace,  // Holds only the block of rows that one thread of one kernel has in hand.
    kStack,      // Small, and unknown to any launched kernel, so that it can live in registers.
  };
  Location location = Location::kArena;
  int64_t bytes = 0;
  const Instruction* source = nullptr;
  int index = 0;  // Of the argument or result.
  Literal constant;
  int64_t offset = 0;  // In the arena or workspace.
  BufferId merged_into = -1;
  // Set for an arena buffer that trades memory with others: the place of its address at run time.
  int slot = -1;
};

// A sweep with its loops chosen. Sweeps of the same structure share one.
struct SweepCode {
  Sweep sweep;
  LoopNest nest;
  std::vector<int64_t> parameters;  // The fusion's parameter for each buffer that a stage reads.
};
// A merge sort of each row, for a comparator that the radix sort cannot stand in for.
struct SortCode {
  const Instruction* sort;
};

// The merge sort's workspace holds one spare row for each operand, each of this size.
int64_t SpareRowBytes(const Instruction& sort, int operand);

struct StageBuffer {
  BufferId id;
  bool is_written = false;
  // Cut the stage's rows and this buffer in so many equal parts: part i touches only part i.
  int64_t local_parts = 1;
  bool is_read_where_written = false;  // Only ever at the offset that the stage stores to next.
  int64_t byte_offset = 0;
};

// A function over a range of rows.
struct Stage {
  const Instruction* op;
  std::variant<const SweepCode*, SortCode, RoutineCall> code;
  std::vector<StageBuffer> buffers;
  RowSplit split;
  int64_t workspace_bytes = 0;
  int64_t flops = 0;         // Of dots and convolutions, for profiles.
  bool is_in_place = false;  // One of its results is stored over an operand.
};

// Stages that run one block of rows at a time; see runtime/routines/launch.h.
struct Kernel {
  std::vector<Stage> stages;
  int64_t rows = 1;
  int64_t grain = 1;
  int64_t max_grains = 1;
  int64_t max_threads = 1;
  int64_t stage_workspace = 0;
  bool is_inline = false;  // One short stage, emitted in the entry function.
};

struct Copy {
  BufferId from;
  BufferId to;
};

// Does for a copy whose source is no longer needed, in constant time.
struct Swap {
  BufferId from;
  BufferId to;
};

struct Step;

struct Block {
  std::vector<Step> steps;
  std::vector<BufferId> results;
  BufferId first_own = 0;  // Lower ids were made outside the block.
};

struct WhileLoop {
  std::vector<BufferId> state;
  Block condition;
  Block body;
};

struct Branches {
  BufferId selector;
  bool on_pred;  // Then the blocks are for true and for false; otherwise the selector is an s32.
  std::vector<Block> blocks;
};

struct Step {
  std::variant<Kernel, Copy, Swap, WhileLoop, Branches> action;
  std::vector<BufferId> reads;  // Of what was made before the step; one may be listed twice.
  std::vector<BufferId> writes;
  // `to` has to hold the value of `from` when the step begins, and the step then changes it.
  std::vector<Copy> updates;
};

// Points into the module that it was built from.
struct Program {
  std::vector<PlannedBuffer> buffers;
  std::vector<std::unique_ptr<SweepCode>> sweeps;
  Block main;
  std::vector<BufferId> slots;
  int64_t arena_bytes = 0;
  std::vector<WorkspaceTier> workspace;

  BufferId Add(PlannedBuffer buffer);
  // The buffer that `id` has been merged into, or itself.
  BufferId Find(BufferId id) const;
  const PlannedBuffer& at(BufferId id) const { return buffers[Find(id)]; }
};

// The blocks directly inside a step.
std::vector<Block*> BlocksIn(Step& step);
std::vector<const Block*> BlocksIn(const Step& step);

// The steps, and where each buffer lives.
std::string ToString(const Program& program);

}  // namespace hlojit
