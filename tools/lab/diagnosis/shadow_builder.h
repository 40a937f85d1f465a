#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/tools/lab/diagnosis/subject.h"
#include "hlojit/tools/lab/simulation/simulator.h"
#include "hlojit/tools/lab/wide/shadowed.h"

namespace hlojit {

// Whether the loop passes this element of its state on as it is.
bool IsInvariant(const Instruction& loop, int64_t slot);

// Whether it makes a predicate or an integer of a float's value.
bool IsDecision(const Instruction& op);

// Runs a module in which arrays of floats have shadows. A subclass says what shadows hold, and
// watches them through calls to the host. Only floats have them, so they follow the real values'
// branches, indices and selections.
class ShadowBuilder {
 public:
  virtual ~ShadowBuilder() = default;

  // Call it once.
  absl::Status Run(Subject& subject, const std::string& purpose);

 protected:
  // What the computation that is being copied knows of how far the run has come, as s64 scalars.
  // The compiler removes those that a subclass does not read.
  struct Progress {
    lowering::Values trips;  // Of the loops around it, the outermost first.
    // How often it has run before, and how often those within it have.
    absl::flat_hash_map<const Computation*, Instruction*> runs;
    Instruction* clock = nullptr;  // With `ticks`, the sum of all calls of Tick so far.
    int64_t ticks = 0;
  };

  // For each decision, and each op that gives floats or complex numbers, but for tuples, loops and
  // branches. Lowering
  // has left complex numbers only around routines, host calls and the entry. An argument's
  // operands are its own arrays. It may replace the real results.
  virtual void AddShadows(Builder& b, ShadowStep& step) = 0;
  // For each such array of the module's result, which is the `index`-th of all.
  virtual void OnResult(Builder& b, int index, const Shadowed& result) = 0;
  // For each branch, and each loop's body and condition.
  virtual void AfterCallee(Builder&, const Computation&) {}
  virtual void AfterEntry(Builder&) {}
  virtual bool TakesSamePath() const { return true; }
  // Where paths meet, all have to bring the same parts.
  virtual void AddMissingParts(Builder&, Shadowed&) {}

  // An instruction that calls `function` whenever the program passes.
  void Notify(Builder& b, InstructionSpan operands,
              std::function<void(const CustomCall&)> function);
  // The same for a pure function.
  Instruction* CallHost(Builder& b, InstructionSpan operands, const Shape& result,
                        std::function<void(const CustomCall&)> function);
  // Runs `then`, whose parameter is a tuple of `operands`, if `condition` holds.
  static void If(Expr condition, Computation* then, InstructionSpan operands);

  // Reads the clock, and advances it.
  Expr Tick(Builder& b, int64_t ticks);
  const Progress& progress() const { return progress_; }
  // A loop's condition cannot pass its Progress on.
  bool is_in_condition() const { return is_in_condition_; }
  Simulator& simulator() { return *simulator_; }

 private:
  using Inside = std::vector<const Computation*>;

  lowering::Values Pack(Builder& b, const ShadowedArrays& arrays, const Inside& inside);
  ShadowedArrays Unpack(Builder& b, Instruction* tuple, ShadowedArrays like, const Inside& inside);
  ShadowedArrays Copy(Builder& b, const Computation& computation,
                      std::vector<ShadowedArrays> parameters);
  ShadowedArrays CopyLoop(Builder& b, const Instruction& loop, ShadowedArrays state);
  ShadowedArrays CopyBranches(Builder& b, const Instruction& conditional,
                              absl::Span<const ShadowedArrays> operands);
  ShadowedArrays CopyOp(Builder& b, const Instruction& op, ShadowedArrays operands);
  Computation* CopyEntry(Module& module);

  std::optional<Simulator> simulator_;
  CustomCalls* calls_ = nullptr;
  Progress progress_;
  bool is_in_condition_ = false;
};

}  // namespace hlojit
