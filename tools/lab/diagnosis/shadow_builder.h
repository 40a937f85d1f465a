#pragma once

#include <vector>

#include "absl/status/status.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/lab/diagnose.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/simulation/simulator.h"

namespace hlojit {

// Runs a module in which each float array has an f64 shadow. A subclass says what shadows
// hold, and watches them through calls to the host. Only floats have them, so they follow the real
// values' branches, indices and selections.
class ShadowBuilder {
 public:
  virtual ~ShadowBuilder() = default;

  // `module` has only core ops. Call it once.
  absl::Status Run(const Module& module, absl::Span<const Literal> arguments,
                   const DiagnoseOptions& options);

 protected:
  // An instruction of the module, and what stands for it and its operands.
  struct Step {
    const Instruction& op;
    lowering::Values operands;
    lowering::Values shadows;  // For an operand without floats, the operand.
    Instruction* result;
  };

  // For each op that gives floats or complex numbers, but for tuples, loops and branches. Lowering
  // has left complex numbers only around routines, host calls and the entry.
  virtual Instruction* BuildShadow(Builder& b, const Step& step) = 0;
  // For each float array of the module's result, which is the `index`-th of all.
  virtual void OnResult(Builder& b, int index, const Instruction& op, Instruction* result,
                        Instruction* shadow) = 0;
  virtual void BeforeEntry(const Module&) {}
  virtual void BeforeLoop(Builder&, const Instruction& /*loop*/) {}
  virtual void BeforeTest(Builder&) {}
  virtual void AfterLoop(Builder&) {}

  // An instruction that calls `function` whenever the program passes. Narrow floats come as f32.
  Instruction* CallHost(Builder& b, InstructionSpan operands, const Shape& result,
                        std::function<void(const CustomCall&)> function);

  Simulator& simulator() { return *simulator_; }

 private:
  struct Pair {
    Instruction* real;
    Instruction* shadow;
  };

  static Pair Unpack(Builder& b, Instruction* packed);
  Pair Copy(Builder& b, const Computation& computation, std::vector<Pair> parameters);
  Pair Copy(Builder& b, Step step);
  Computation* CopyCallee(const Builder& outer, const Computation& callee, bool is_condition);
  void CopyEntry(Module& module);

  std::optional<Simulator> simulator_;
  CustomCalls calls_;
};

}  // namespace hlojit
