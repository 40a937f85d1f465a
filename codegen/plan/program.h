// The form between HLO and LLVM IR: steps in a fixed order, on buffers.
//
// A step is a kernel, a copy, a loop or a choice of branches. A kernel is a list of stages, each of
// which is a fusion's loop nest or a library routine. `compile --emit plan` prints a Program, and
// verify_program.h lists what it promises.
//
// Each array value has a BufferId of its own, which steps use to name it. Values come to share
// memory by being merged: after `y = dynamic-update-slice(x, ...)` has been placed over x, Find(y)
// is x, and x's entry says where both live.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "hlojit/codegen/plan/loops/loop_nest.h"
#include "hlojit/runtime/plans/linalg/factorization_plan.h"
#include "hlojit/runtime/plans/routine_plan.h"
#include "hlojit/runtime/routines/scratch.h"

namespace hlojit {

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
  int index = 0;  // Among the arguments, the results or the buffers on the stack.
  int leaf = 0;   // Among the arrays of `source`; -1 for one that only its routine sees.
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
  // If the stage's rows and this buffer are each cut into so many equal parts, then part i of the
  // rows touches only part i of the buffer.
  int64_t local_parts = 1;
  // If it were the result's buffer too, each step would read only what no other step writes.
  bool is_read_where_written = false;
  int64_t byte_offset = 0;
};

// Why a stage is not in the kernel that writes one of its inputs.
struct Separation {
  BufferId input;
  absl::string_view reason;
};

// A function over a range of rows.
struct Stage {
  const Instruction* op;
  std::variant<const SweepCode*, SortCode, FactorizationCode, RoutineCall> code;
  std::vector<StageBuffer> buffers;
  RowSplit split;
  int64_t workspace_bytes = 0;
  int64_t flops = 0;         // Of dots and convolutions, for profiles.
  bool is_in_place = false;  // One of its results is stored over an operand.
  std::vector<Separation> separations;
};

// Stages that run one block of rows at a time; see runtime/routines/launch.h.
struct Kernel {
  std::vector<Stage> stages;
  int64_t rows = 1;
  int64_t grain = 1;       // Blocks begin at multiples of so many rows.
  int64_t max_grains = 1;  // In one block.
  int64_t max_threads = 1;
  // Where in the workspace the buffers end, and routines' scratch begins.
  int64_t stage_workspace = 0;
  bool is_inline = false;  // One short stage, emitted in the entry function.

  // The last block also takes the rows that are left over.
  int64_t max_block_rows() const { return max_grains * grain + rows % grain; }
};

struct Copy {
  BufferId from;
  BufferId to;
};

// The two buffers trade addresses. That does for a copy whose source is no longer needed.
struct Swap {
  BufferId from;
  BufferId to;
};

struct Step;

struct Block {
  const Computation* computation = nullptr;
  std::vector<Step> steps;
  std::vector<BufferId> results;
  BufferId first_own = 0;  // Lower ids were made outside the block.
};

struct WhileLoop {
  const Instruction* op;
  std::vector<BufferId> state;
  Block condition;
  Block body;
};

struct Branches {
  const Instruction* op;
  BufferId selector;
  bool on_pred;  // Then the blocks are for true and for false; otherwise the selector is an s32.
  std::vector<Block> blocks;
};

struct Step {
  std::variant<Kernel, Copy, Swap, WhileLoop, Branches> action;
  std::vector<BufferId> reads;  // Of what was made before the step; one may be listed twice.
  std::vector<BufferId> writes;
  // What the step changes in place: `to` has to hold the value of `from` when it begins.
  std::vector<Copy> updates;
};

// Points into the module that it was built from.
struct Program {
  std::vector<PlannedBuffer> buffers;
  std::vector<std::unique_ptr<SweepCode>> sweeps;
  Block main;
  std::vector<BufferId> results;  // The caller's, in which `main` has to leave its own.
  // A donated argument is moved to its result first, and steps then read it under that id.
  std::vector<Copy> donations;
  std::vector<BufferId> slots;  // The buffers that swap memory.
  int64_t arena_bytes = 0;
  std::vector<WorkspaceTier> workspace;

  BufferId Add(PlannedBuffer buffer);
  // The buffer that `id` has been merged into, or itself.
  BufferId Find(BufferId id) const;
  const PlannedBuffer& at(BufferId id) const { return buffers[Find(id)]; }
  // Of the value, for messages and dumps.
  std::string NameOf(BufferId id) const;
};

// Such a program is only a list of kernels from the library, and needs no code of its own.
bool CallsOnlyRoutines(const Program& program);

// Some copies are kernels. Nothing for any other stage.
std::optional<Copy> AsCopy(const Stage& stage);

// The name that the user gave the instruction or the one that it was made from, or else its op's.
std::string DisplayName(const Instruction& op);

// The blocks directly inside a step.
std::vector<Block*> BlocksIn(Step& step);
std::vector<const Block*> BlocksIn(const Step& step);

}  // namespace hlojit
