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

// Adds a user's pass, at a random place before fusion, that puts `module` back as it was written.
// No valid pass can undo more. Adds nothing if lowering changes the module's signature.
void AddPassThatUndoesAll(Random& random, const Module& module, PipelineOptions& options);

// Adds a user's pass after fusion that makes fusions which `fuse` would not. It keeps those that
// VerifyForm accepts, so the back end has to compile all that the fused form allows.
void AddPassThatMergesFusions(Random& random, PipelineOptions& options);

}  // namespace hlojit::fuzz
