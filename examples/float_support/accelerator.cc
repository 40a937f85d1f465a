// Float normalization for another back end than ours: an accelerator that moves, adds and
// multiplies bf16, whose matrix unit takes bf16 and gives f32, and which does all else in f32.
//
//   hlojit opt layer.hlo --load build/accelerator.so --passes accelerator-bf16 --check
#include "hlojit/passes/float_normalization.h"
#include "hlojit/passes/plugin.h"

namespace {

using hlojit::Instruction;
using hlojit::Opcode;

bool RunsInBf16(const Instruction& op) {
  return op.is(Opcode::kAdd) || op.is(Opcode::kMultiply) || op.has(hlojit::kMovesData);
}

class AcceleratorSupport : public hlojit::FloatSupport {
 public:
  bool MayOperandBeLow(const Instruction& op, int /*operand*/) const override {
    return RunsInBf16(op) || op.is(Opcode::kDot);
  }
  bool MayResultBeLow(const Instruction& op) const override { return RunsInBf16(op); }
  bool MayMix(const Instruction& op) const override { return op.is(Opcode::kDot); }
};

absl::StatusOr<bool> NormalizeForAccelerator(hlojit::Module& module) {
  return hlojit::NormalizeFloats(module, hlojit::ElementType::kBF16, AcceleratorSupport());
}

}  // namespace

// With no placement, it runs only when --passes names it.
HLOJIT_PLUGIN({"accelerator-bf16", NormalizeForAccelerator,
               "Does in f32 what the accelerator cannot do in bf16"});
