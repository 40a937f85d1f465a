#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/lab/simulate.h"
#include "hlojit/tools/lab/number_format.h"
#include "hlojit/tools/lab/simulation/rounder.h"

namespace hlojit {

// Returns InvalidArgument unless each is an opcode or the name of one of the module's instructions.
absl::Status CheckChoices(const Module& module, absl::Span<const std::string> only);

// What one instruction becomes under SimulateOptions. It serves one module.
class Simulator {
 public:
  static absl::StatusOr<Simulator> Create(const SimulateOptions& options);

  // The format that the results of `op` are in, if that is simulated.
  std::optional<NumberFormat> FormatOfResult(const Instruction& op) const;
  // Whether Apply makes more than a copy.
  bool Changes(const Instruction& op) const;

  // `op`, which is no parameter, on `operands`.
  Instruction* Apply(Builder& b, const Instruction& op, InstructionSpan operands);
  // Makes `value`, which may be wider, a result of `op`.
  Instruction* RoundResult(Builder& b, const Instruction& op, Instruction* value);
  // Rounds an array as if it were the result of `producer`, but for what is not finite.
  Instruction* RoundFinite(Builder& b, const Instruction& producer, Instruction* array);

 private:
  explicit Simulator(const SimulateOptions& options)
      : only_(options.only.begin(), options.only.end()),
        rounder_(options.rounding, options.saturate) {}

  bool IsChosen(const Instruction& op) const;
  bool RoundsResult(const Instruction& op) const;
  bool ChangesSum(const Instruction& op) const;
  Instruction* Sum(Builder& b, const Instruction& op, InstructionSpan operands);

  std::optional<NumberFormat> results_;
  std::optional<NumberFormat> block_elements_;
  std::optional<NumberFormat> totals_;
  absl::flat_hash_set<std::string> only_;
  Rounder rounder_;
};

}  // namespace hlojit
