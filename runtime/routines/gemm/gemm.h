// The one routine behind dots and convolutions, and the description of its work. For each batch
// and group it computes C[row, column] = the sum over depth of A[row, depth] * B[depth, column].
// docs/gemm.md explains the design.
#pragma once

#include <cstdint>

#include "hlojit/runtime/routines/abi.h"

namespace hlojit::gemm {

inline constexpr int kMaxDims = 16;
// Of a convolution's input, with one more that is never dilated.
inline constexpr int kMaxPaddedDims = 6;

inline constexpr int64_t kCacheLineBytes = 64;

// A tile of sums is held in registers. Six rows suit 16 registers and 32 alike.
inline constexpr int kTileRows = 6;
inline constexpr int kMaxTileVectors = 4;
// A tile of one row is wider, so that it has enough sums to hide the latency of adding.
inline constexpr int kOneRowVectors = 8;
inline constexpr int64_t kMaxBlockRows = 8 * kTileRows;
// Inner products have enough sums to hide the latency of adding, and few enough for 16 registers.
inline constexpr int kInnerRows = 4;
inline constexpr int kInnerColumns = 2;
// An inner product's lanes are added to its totals after so many steps, and SumParts chains so many
// parts: short chains keep a long sum accurate.
inline constexpr int64_t kInnerChain = 32;
inline constexpr int64_t kPartChain = 8;
// Packing reads this many lines at a time, and transposes squares no larger than this. Blocks are
// a multiple of it deep.
inline constexpr int64_t kPackLines = 16;
// The lines of a transposed A are short, so more of them are read at a time.
inline constexpr int64_t kTransposedLines = 64;
// Follows each packed panel. It holds the verdict on bf16 pairs, and keeps panels from lying a
// power of two apart.
inline constexpr int64_t kPanelTrailerBytes = 64;

enum class Storage : int64_t { kF32, kF64, kS32, kBf16, kF16, kS8 };

// One dimension of an array, as part of a matrix's axis.
struct Dim {
  int64_t size = 1;
  int64_t stride = 0;  // In elements.
};

// Counts through its dimensions in row-major order. It has at least one.
struct Axis {
  int64_t rank = 1;
  Dim dims[kMaxDims];
};

// One dimension of a convolution's input, and of its padded copy. Strides are in bytes.
struct PaddedDim {
  int64_t size = 1, stride = 1;
  int64_t low = 0;  // A negative edge crops.
  int64_t dilation = 1;
  int64_t padded_stride = 1;
};

// The last dimension counts bytes, and has no dilation.
struct Padding {
  int64_t rank = 0;  // Zero if there is no padding.
  PaddedDim dims[kMaxPaddedDims];
};

// An array seen as matrices. It is read in lines along the inner axis, which is the one that is
// closer to contiguous.
struct Operand {
  Storage storage = Storage::kF32;
  int64_t element_count = 0;
  int64_t origin = 0;
  int64_t group_stride = 0;
  Axis batch, outer, inner;
  int64_t depth_is_inner = 0;
  int64_t is_matrix = 0;  // Lines are contiguous and evenly spaced.
  int64_t is_padded = 0;  // The array is the copy that Params::padding describes.
};

// With pairs, a 32-bit word holds two 16-bit neighbours in depth for a dot instruction.
enum class Arithmetic : int64_t { kF32, kF64, kS32, kS16Pairs, kBf16Pairs };

enum class Method : int64_t {
  kPrepacked,      // Tiles, on panels of B that an earlier step left in a buffer.
  kConstant,       // Tiles, on panels of B that follow the parameters.
  kPackBlocks,     // Tiles, on blocks of B that are packed into the workspace.
  kInPlace,        // Tiles, on B where it lies.
  kInnerProducts,  // Vectors run along the depth.
};

enum class Step : int64_t {
  kPad,       // Buffers: a convolution's input, its padded copy. A row is a byte of that.
  kPack,      // Buffers: B, panels. A row is one block of depth of one panel.
  kMultiply,  // Buffers: C, A, B and, with kPrepacked, the panels. A row is a cell.
  kSumParts,  // Buffers: C, the parts' sums. A row is an element.
};

struct Params {
  Step step = Step::kMultiply;
  Arithmetic arithmetic = Arithmetic::kF32;
  Method method = Method::kPackBlocks;
  Operand a, b;
  Padding padding;
  int64_t has_small_matrices = 0;  // Each cell is a whole matrix, and one block in place.
  // Whether tiles find the operand by a table of offsets, where it lies and whatever its strides.
  int64_t gathers_a = 0, gathers_b = 0;
  int64_t batches = 1, groups = 1, rows = 1, columns = 1, depth = 1;
  // C is dense. Its columns are contiguous except with kInnerProducts.
  int64_t c_row_stride = 0, c_column_stride = 1;

  // Cells are numbered by part of the depth, then batch, column and row. Each part has its own C.
  int64_t parts = 1, part_depth = 0;
  int64_t cell_rows = 1, cell_columns = 0;

  // What is multiplied at once. Of all these sizes only those in depth affect a sum's bits.
  int64_t block_rows = 0, block_columns = 0, block_depth = 0;
  int64_t pass_depth = 0;  // With kInPlace, the lines of B that are streamed side by side.

  int64_t panel_columns = 0;
  int64_t panel_bytes = 0;  // Of one block of depth, with the trailer.

  // The workspace has a block of A, then lines on their way to be packed, a block of B, and a table
  // of offsets along the depth for each operand.
  int64_t a_block_stride = 0;  // In elements.
  int64_t staging_offset = 0, b_block_offset = 0, tables_offset = 0;
  int64_t table_size = 0;
};

// Where constant panels start, counted from the parameters.
inline constexpr int64_t kConstantPanelsOffset = (sizeof(Params) + 63) / 64 * 64;

// Each is a StageFunction. The layout of panels depends on the parameters alone, so any can pack
// for any other.
extern "C" {
void hlojit_gemm_baseline(void* const* buffers, int64_t begin, int64_t end,
                          const StageEnvironment* environment);
#ifdef __x86_64__
void hlojit_gemm_avx2(void* const* buffers, int64_t begin, int64_t end,
                      const StageEnvironment* environment);
void hlojit_gemm_avx512(void* const* buffers, int64_t begin, int64_t end,
                        const StageEnvironment* environment);
#endif
}

}  // namespace hlojit::gemm
