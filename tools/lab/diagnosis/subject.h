#pragma once

#include <chrono>
#include <string>

#include "absl/functional/function_ref.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/tools/lab/runner.h"

namespace hlojit {

// The module that is being diagnosed, and the means to run instrumented copies of it.
class Subject {
 public:
  // `given` is verified. It points to `arguments` and `options`.
  Subject(const Module& given, absl::Span<const Literal> arguments, const DiagnoseOptions& options);

  // Call it first.
  absl::Status Lower();

  // It has only core ops, and each computation has one caller. A reducer that does more arithmetic
  // than one op has become a loop, so that its steps are instructions like any other.
  const Module& module() const { return module_; }
  const DiagnoseOptions& options() const { return options_; }
  // Of building, compiling and freeing code.
  double compile_seconds() const { return compiling_.count(); }

  // `instrument` adds another entry to the module for this run, and any functions that it calls.
  // Unless it `takes_same_path` as the module, it returns DeadlineExceeded if it does not end.
  absl::Status Run(const std::string& purpose, bool takes_same_path,
                   absl::FunctionRef<Computation*(Module&, CustomCalls&)> instrument);

 private:
  Module module_;
  absl::Span<const Literal> arguments_;
  const DiagnoseOptions& options_;
  Runner runner_;
  std::chrono::duration<double> compiling_{};
};

}  // namespace hlojit
