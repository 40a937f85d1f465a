// The conversions that op_table.cc names, by the file that has them.
#pragma once

#include "hlojit/hlo/stablehlo/op_context.h"

namespace hlojit::stablehlo {

using Conversion = Instruction*(OpContext&);

// The HLO op of the same operands, which has no attributes.
template <Opcode opcode>
Instruction* Plain(OpContext& c) {
  return c.b.Op(opcode, c.operands());
}

// structure.cc
Conversion Conditional, While, AsyncStart, AsyncDone, GetTupleElement, OptimizationBarrier,
    Constant, Identity, Ignored;

// elementwise.cc
Conversion BitcastConvert, Compare, Convert, ReducePrecision, Conjugate, Square, ConstantLike,
    NextAfter;
// A sign of 0 stands for both.
Instruction* IsInfinityOfSign(OpContext& c, int sign);
template <int sign>
Instruction* IsInfinity(OpContext& c) {
  return IsInfinityOfSign(c, sign);
}
// Gives the operands one shape, as NumPy would.
void BroadcastOperands(OpContext& c);
template <Conversion* convert>
Instruction* Broadcasting(OpContext& c) {
  BroadcastOperands(c);
  return c.ok() ? convert(c) : nullptr;
}

// special_functions.cc
Conversion BesselI1e, Digamma, ErfInv, Erfc, Lgamma, Polygamma, Zeta;

// movement.cc
Conversion Broadcast, BroadcastInDim, Concatenate, DynamicSlice, Gather, Iota, Pad, Reshape,
    Reverse, Slice, RealDynamicSlice, TorchIndexSelect, Transpose, GetDimensionSize,
    SetDimensionSize;
// HLO's broadcast, but a dimension of size 1 may stretch too.
Instruction* Stretched(OpContext& c, Instruction* x, DimSpan dims, DimSpan mapping);

// reductions.cc
Conversion Map, Reduce, ReduceWindow, DynamicReduceWindow, Scatter, SelectAndScatter, Sort, Scan,
    TopK, ApproxTopK;
// A reducer may take a wider type than its operands have. They are converted to it.
std::vector<Instruction*> InTypesOf(OpContext& c, const Computation& reducer,
                                    InstructionSpan values);
// Lists that are empty have their default: no padding, and 1 for the rest.
struct WindowLists {
  DimVector sizes, strides, base_dilations, window_dilations, padding, reversed;
};
Window WindowOf(OpContext& c, const WindowLists& lists);

// algorithms.cc
Conversion Convolution, Dot, DotGeneral, RaggedDot, Einsum, Cholesky, Fft, Rng, RngBitGenerator,
    TriangularSolve;
template <Opcode opcode>
Instruction* BatchNorm(OpContext& c) {
  const BatchNormAttrs attrs = {static_cast<float>(c.Get<Number>("epsilon", "a number").value),
                                c.Int("feature_index")};
  return c.b.Op(opcode, c.operands(), attrs);
}

// collectives.cc
Conversion AllGather, AllReduce, AllToAll, CollectiveBroadcast, CollectivePermute, ReduceScatter,
    ManualComputation;

// custom_calls.cc
Conversion CustomCall;

}  // namespace hlojit::stablehlo
