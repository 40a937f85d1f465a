// Dots and convolutions, seen as batches of matrix products.
#pragma once

#include <cstdint>

#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/routines/gemm/gemm.h"

namespace hlojit {

// One operand of a product.
struct Factor {
  int index = 0;  // Among the instruction's operands.
  ElementType type = ElementType::kF32;
  gemm::Axis free, depth;  // The free axis is A's rows or B's columns.
  gemm::Operand operand;   // Complete but for the choice of the inner axis.

  // How many elements from the start of `axis` are neighbours in memory.
  static int64_t RunLength(const gemm::Axis& axis);
  // The operand, read along the depth or else along the free axis.
  gemm::Operand Oriented(bool depth_is_inner) const;
  // Whether the array is the rows of all batches, one after the other.
  bool IsDenseByRows() const;
  // Whether the array is the matrices of all batches, one after the other.
  bool IsDenseByBatches() const;
  // If the array is one matrix as [panels, depth, width], that width; otherwise zero.
  int64_t PanelWidth() const;
};

// The result is dense, and ordered by batch, row, group and column.
struct MatrixProduct {
  Factor a, b;
  ElementType type = ElementType::kF32;
  int64_t batches = 1, groups = 1, rows = 1, columns = 1, depth = 1;
  gemm::Padding padding;  // Of the factor that is_padded.
};

// `instruction` is a dot or a convolution for which IsLibraryCall holds. A convolution's depth is
// the window and the input features.
MatrixProduct AsMatrixProduct(const Instruction& instruction);

}  // namespace hlojit
