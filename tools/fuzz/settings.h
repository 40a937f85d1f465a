// Unusual ways to compile a module, none of which may change its results.
#pragma once

#include "hlojit/hlo/analysis/machine_model.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/pipeline.h"
#include "hlojit/tools/fuzz/random.h"

namespace hlojit::fuzz {

// Mostly with thresholds so low that the fuzzer's small arrays get what only large ones usually do:
// many blocks, threads, swapped buffers and parallel copies.
MachineModel RandomMachine(Random& random);

// Adds a user's pass at a random place, which is one of the two extremes. Either it puts `module`
// back as it was written, or it only claims a change, so that what is lowered is lowered once more.
void AddPassBeforeFusion(Random& random, const Module& module, PipelineOptions& options);

// Adds a user's pass after fusion that makes fusions which `fuse` would not. It keeps those that
// VerifyForm accepts, so the back end has to compile all that the fused form allows.
void AddPassThatMergesFusions(Random& random, PipelineOptions& options);

}  // namespace hlojit::fuzz
