// Finds what can run in a narrow type: docs/precision.md.
#pragma once

#include <functional>
#include <optional>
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
  // If set, asked before each trial. Once it says so, the search gives its best so far.
  std::function<bool()> should_stop;
  // A second set of arguments, on which only the final module is tried. If there is none, it is the
  // first with each float moved a little.
  absl::Span<const Literal> validation_arguments;
  SourceReader read_source;
};

struct MixedLine {
  SourceLine source;
  int narrowed = 0;
  std::vector<InstructionPlace> wide;  // None if the whole line may be narrow.
};

struct MixedModule {
  Module module;  // With the original's signature.
  int narrowed = 0;
  std::vector<InstructionPlace> wide;  // What could not be, in the order of the program.
  double error = 0;
  double original_seconds = 0;
  double mixed_seconds = 0;

  std::string type;  // These two are the options'.
  double tolerance = 0;
  std::vector<MixedLine> lines;  // By file, and in order.
  // Not set if no second set was given, and the arguments hold no floats to move.
  std::optional<double> validation_error;
  bool has_own_validation = false;  // The second set was made from the first.
  std::vector<int> noise_results;   // As a Diagnosis has them. No tolerance applies to these.
  bool is_interrupted = false;
};

// The tolerance holds for these arguments only. Keeps no reference to them.
absl::StatusOr<MixedModule> Search(const Module& module, absl::Span<const Literal> arguments,
                                   const SearchOptions& options = {});

// Which lines may be narrow, the errors and the speed-up: for a reader, and as one JSON object.
std::string ToString(const MixedModule& found);
std::string ToJson(const MixedModule& found);

}  // namespace hlojit
