#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "hlojit/tools/lab/diagnosis/subject.h"

namespace hlojit {

struct Birthplace {
  const Instruction* op;
  int array;             // Of the op's results.
  bool is_deliberate;    // It comes of a constant, or of an infinite argument.
  NonFiniteBirth birth;  // Without what is known of `op` alone: its place, its stack and its pass.

  // An infinity that was put there on purpose is none.
  bool is_fault() const { return birth.is_nan || !is_deliberate; }
};

// Where a NaN or an infinity that reaches a result first arose. It takes two runs.
absl::StatusOr<std::optional<Birthplace>> FindBirthplace(Subject& subject);

}  // namespace hlojit
