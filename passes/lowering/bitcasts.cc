#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/analysis/permutation.h"
#include "hlojit/hlo/status.h"
#include "hlojit/passes/lowering/lowering.h"
#include "hlojit/passes/lowering/values.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit::lowering {
namespace {

Instruction* Reinterpret(Builder& b, Instruction* x, ElementType type, DimVector dims) {
  const int parts = StoredBitWidth(type) / StoredBitWidth(x->type());
  if (parts <= 1) return b.Reshape(b.BitcastConvert(x, type), dims);
  dims.push_back(parts);
  return b.BitcastConvert(b.Reshape(x, dims), type);
}

Instruction* ExpandBitcast(Instruction& op, DimSpan operand_order, Builder& b) {
  const DimVector order = MemoryOrder(op.shape());
  Instruction* in_memory = b.Transpose(op.operand(0), operand_order);
  return b.Transpose(Reinterpret(b, in_memory, op.type(), Pick(op.dims(), order)), Inverse(order));
}

// A pred is the byte 0 or 1, and any byte but 0 reads as true.
Instruction* ExpandPredConvert(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kBitcastConvert)) return nullptr;
  Instruction* x = op.operand(0);
  if (x->type() == ElementType::kPred) {
    if (op.type() == ElementType::kPred) return x;
    return b.BitcastConvert(b.Convert(x, ElementType::kU8), op.type());
  }
  if (op.type() != ElementType::kPred) return nullptr;
  return b.Convert(b.BitcastConvert(x, ElementType::kU8), ElementType::kPred);
}

// A type narrower than a byte takes a whole byte in memory, so it cannot alias a wider one. The
// first part is the lowest.
Instruction* ExpandSubByteConvert(Instruction& op, Builder& b) {
  if (!op.is(Opcode::kBitcastConvert)) return nullptr;
  const int from = BitWidth(op.operand(0)->type());
  const int to = BitWidth(op.type());
  const int part = std::min(from, to);
  if (from == to || part >= 8) return nullptr;

  const ElementType work = UnsignedType(std::max({from, to, 8}));
  const DimVector& parts = from > to ? op.dims() : op.operand(0)->dims();
  const int64_t last = parts.size() - 1;
  const Expr shifts = Expr(b, b.Iota(Shape(work, parts), last)) * part;
  Expr bits = Expr(b, op.operand(0)).Bitcast(UnsignedType(from)).Convert(work);
  if (from > to) {
    bits = bits.Broadcast(parts, Sequence(last)) >> shifts;
  } else {
    bits = {b, b.Reduce((bits << shifts).get(), b.Scalar(work, 0), {last},
                        b.Reducer(Opcode::kOr, work))};
  }
  return bits.Convert(UnsignedType(to)).Bitcast(op.type()).get();
}

std::optional<Shape> WithoutLayout(const Shape& shape) {
  if (std::ranges::is_sorted(shape.layout(), std::greater()) && !shape.is_tiled())
    return std::nullopt;
  Shape row_major = shape;
  row_major.set_layout({});
  row_major.set_tiled(false);
  return row_major;
}

}  // namespace
}  // namespace hlojit::lowering

absl::StatusOr<bool> hlojit::LowerBitcasts(Module& module) {
  // Read first: an operand that is itself a bitcast loses its layout when it is replaced.
  absl::flat_hash_map<const Instruction*, DimVector> operand_orders;
  for (const Computation* computation : module.PostOrder()) {
    for (int id = 0; id < computation->id_limit(); ++id) {
      const Instruction* op = computation->instruction(id);
      if (op->is(Opcode::kBitcast)) {
        operand_orders[op] = MemoryOrder(op->operand(0)->shape());
      }
    }
  }
  const auto expand_bitcast = [&](Instruction& op, Builder& b) {
    return op.is(Opcode::kBitcast) ? lowering::ExpandBitcast(op, operand_orders[&op], b) : nullptr;
  };
  HLOJIT_ASSIGN_OR_RETURN(const bool changed,
                          RewriteToFixedPoint(module, {expand_bitcast, lowering::ExpandPredConvert,
                                                       lowering::ExpandSubByteConvert}));
  return lowering::MapLeaves(module, lowering::WithoutLayout) || changed;
}
