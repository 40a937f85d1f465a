// Where a module loses accuracy: it runs beside a wider shadow of itself. docs/precision.md defines
// the figures.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"
#include "hlojit/lab/simulate.h"

namespace hlojit {

// An instruction of the module as it was given.
struct InstructionPlace {
  std::string name;
  std::string opcode;
  int line = 0;        // In the module's text; 0 if there is none.
  std::string source;  // FILE:LINE in the user's program, if the module says.
};

// A line of the user's program or, where the module records none, of the module.
struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;
  std::string text;  // Empty unless the file is at hand.
  bool operator==(const SourceLine&) const = default;
};

// Gives a source file's text, or nothing. If it is not set, files that end in .py are read.
using SourceReader = std::function<std::string(const std::string& file)>;

// Over the elements of all the instruction's runs, or a sample of them. Errors are relative. They
// are infinite if a value that should be finite is not, and the module's results suffer. They are
// NaN if they are unknown, since the shadow could not follow or has no finite value.
struct InstructionDiagnosis {
  InstructionPlace place;
  std::string format;  // Its type, or the format that is simulated.
  int position = 0;    // In the order of the program.
  double local_error = 0;
  double total_error = 0;
  double cancelled_bits = 0;
  double smallest = 0;  // Of the shadow's finite magnitudes, other than zero. 0 if there is none.
  double largest = 0;
  int64_t elements = 0;
  int64_t overflows = 0;
  int64_t underflows = 0;
  int64_t nans = 0;
  std::string advice;  // Empty if its rounding is ordinary.
  double share = 0;    // Of the results' error, from 0 to 1.
  bool is_sampled = false;
};

struct LineDiagnosis {
  SourceLine source;
  double share = 0;
  // The worst result's error in a run with this line exact, if one was made. Without that, `share`
  // is an estimate.
  std::optional<double> error_if_exact;
  InstructionPlace culprit;  // Its instruction with the largest share, which the rest describes.
  bool is_backward = false;
  std::string cause;   // In a few words.
  std::string advice;  // Empty unless the line should change.
};

struct NonFiniteBirth {
  InstructionPlace place;
  bool is_nan = false;
  std::vector<int64_t> trips;     // Of the loops around it, from 0, the outermost first.
  std::vector<SourceLine> stack;  // Its own line first.
  std::vector<int64_t> index;
  // Their elements at that index. If the op is not elementwise, those of the largest magnitude.
  std::vector<double> operands;
  bool is_elementwise = false;
  bool is_backward = false;
};

struct UnknownError {
  int result = 0;
  std::string reason;
};

struct Diagnosis {
  std::vector<InstructionDiagnosis> instructions;  // The largest local error first.
  std::vector<double> result_errors;               // Of each array; 0 unless it holds floats.
  std::optional<NonFiniteBirth> first_non_finite;  // Of those that reach a result.
  std::vector<UnknownError> unknown_errors;        // One for each NaN in `result_errors`.

  bool is_clean = true;                   // No line needs to change.
  std::vector<LineDiagnosis> lines;       // Those with a share, the largest first.
  std::vector<SourceLine> listing;        // Those lines and their neighbours, in order.
  std::vector<std::string> result_names;  // As far as the module has them.
  // Results that would be zero but for rounding, and are small. They count for no line's share.
  std::vector<int> noise_results;
  std::vector<InstructionPlace> disputed;  // Decisions that the shadow would make otherwise.
  std::vector<InstructionPlace> no_wider;  // Ops whose own rounding the shadow does not see.
  bool has_pairs = false;                  // Some of the shadow is pairs of f64.
  double compile_seconds = 0;
  double run_seconds = 0;  // All but the compiling.
};

struct DiagnoseOptions {
  SimulateOptions simulate;  // It applies to the module, and not to the shadow.
  CompileOptions compile;  // Host calls with a side effect happen once, however many runs it takes.
  RunOptions run;
  // The largest error of a clean result. By default, a clean one has lost at most half of the bits
  // of the types that it was computed in.
  std::optional<double> tolerance;
  bool is_exhaustive = false;  // Measures every element of every trip, and no sample.
  SourceReader read_source;
  // If set, called before each run with a line on what that is for. An error stops the work.
  std::function<absl::Status(const std::string&)> progress;
};

// Keeps no reference to its arguments. Fails as Compile and Executable::Run do.
absl::StatusOr<Diagnosis> Diagnose(const Module& module, absl::Span<const Literal> arguments,
                                   const DiagnoseOptions& options = {});

// The lines to change with advice, one JSON object, and one self-contained page.
std::string ToString(const Diagnosis& diagnosis);
std::string ToJson(const Diagnosis& diagnosis);
std::string ToHtml(const Diagnosis& diagnosis, absl::string_view title);

}  // namespace hlojit
