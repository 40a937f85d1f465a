// What the text and proto readers share: the checks that make input safe to hold, and the rewriting
// of older spellings into today's instructions.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/module.h"

namespace hlojit::text {

// An instruction as a file gives it.
struct ParsedInstruction {
  Opcode opcode{};
  Attrs attrs;
  std::optional<Shape> shape;  // Inferred, if absent.
  std::vector<Instruction*> operands;
  std::vector<Computation*> callees;
  OpaqueAttrs opaque_attrs;
  std::shared_ptr<Origin> origin;

  bool has_direction = false;  // The opcode's name gave it, as in `less-than`.
  bool selects_tuple = false;  // `tuple-select`.
  bool starts_async = false;   // `OPCODE-start`: the rest describes the op that it wraps.
};

// An instruction with the opcode of that name, current or old, and default attributes.
absl::StatusOr<ParsedInstruction> ParsedInstructionNamed(absl::string_view opcode);

// Adds the instructions that `parsed` stands for and returns the last. Most faults are left to the
// verifier.
absl::StatusOr<Instruction*> AddParsedInstruction(ParsedInstruction parsed,
                                                  Computation& computation);

// Refuses negative sizes, and shapes too large or too deep to compute with.
absl::Status CheckLimits(const Shape& shape);
// Its part for a value that lies within so many tuples.
absl::Status CheckTupleDepth(int depth);
// Refuses what is no permutation. A row-major layout is left empty.
absl::Status SetLayout(Shape& shape, DimSpan minor_to_major);

}  // namespace hlojit::text
