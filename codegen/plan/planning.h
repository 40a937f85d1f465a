// From a fused module to a Program, in the order of these declarations.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/codegen/plan/program.h"
#include "hlojit/codegen/plan/target.h"
#include "hlojit/hlo/module.h"
#include "hlojit/runtime/executable.h"

namespace hlojit {

// Runs all that follows.
absl::StatusOr<Program> PlanProgram(const Module& module, const Target& target,
                                    absl::Span<const Donation> donations);

// Reorders a block's steps to keep few bytes alive, and to finish reading an array before the step
// that would update it in place. The steps marked in `ordered` keep their order.
void Schedule(const Program& program, Block& block, const std::vector<bool>& ordered);

// Turns steps of several stages into kernels, joining the stages that can pass each other rows.
void FormKernels(const Program& program, const MachineModel& machine, Block& block);

// Lets values share a buffer wherever that saves a copy, and adds the copies that remain, so that
// the main block leaves its results in the caller's buffers. The block may overwrite an argument
// that the caller donated.
void MergeBuffers(Program& program, const MachineModel& machine);

// Gives each temporary buffer its location and offset, and each kernel its block size.
void LayOutMemory(Program& program, const MachineModel& machine);

}  // namespace hlojit
