// Finds what can run in a narrow type: docs/precision.md.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/lab/diagnose.h"

namespace hlojit {

struct SearchOptions {
  std::string type = "bf16";
  // For each result, on both the root mean square and the largest magnitude of the difference from
  // the module's own result, relative to the same measure of that result.
  double tolerance = 1e-2;
  CompileOptions compile;
  RunOptions run;  // Trials have a time limit of their own, in place of its `cancel`.
  // If set, called before each trial with a line on how far the search is. An error stops it.
  std::function<absl::Status(const std::string&)> progress;
};

struct MixedModule {
  Module module;  // With the original's signature.
  int narrowed = 0;
  std::vector<InstructionPlace> wide;  // What could not be, in the order of the program.
  double error = 0;
  double original_seconds = 0;
  double mixed_seconds = 0;
};

// The tolerance holds for these arguments only. Keeps no reference to them.
absl::StatusOr<MixedModule> Search(const Module& module, absl::Span<const Literal> arguments,
                                   const SearchOptions& options = {});

// What had to stay wide, the error and the speed-up: for a reader, and as one JSON object.
std::string ToString(const MixedModule& found);
std::string ToJson(const MixedModule& found);

}  // namespace hlojit
