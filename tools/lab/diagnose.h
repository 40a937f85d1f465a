// Where a module loses accuracy: it runs beside an f64 shadow of itself. docs/precision.md defines
// the figures.
#pragma once

#include <cstdint>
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
  std::string source;  // FILE:LINE in the producer's program, if the module says.
};

// Over all the elements of all the instruction's runs. Errors are relative. They are infinite if a
// value that should be finite is not, and the module's results suffer. They are NaN if they are
// unknown, since the shadow could not follow or has no finite value.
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
};

struct NonFiniteBirth {
  InstructionPlace place;
  bool is_nan = false;
  std::vector<int64_t> trips;  // Of the loops around it, from 0, the outermost first.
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
};

struct DiagnoseOptions {
  SimulateOptions simulate;  // It applies to the module, and not to the shadow.
  CompileOptions compile;
  RunOptions run;
};

// Keeps no reference to its arguments. Fails as Compile and Executable::Run do.
absl::StatusOr<Diagnosis> Diagnose(const Module& module, absl::Span<const Literal> arguments,
                                   const DiagnoseOptions& options = {});

// A short ranked table with advice, one JSON object, and one self-contained page.
std::string ToString(const Diagnosis& diagnosis);
std::string ToJson(const Diagnosis& diagnosis);
std::string ToHtml(const Diagnosis& diagnosis, absl::string_view title);

}  // namespace hlojit
