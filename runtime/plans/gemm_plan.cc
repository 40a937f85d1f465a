// Plans C = A * B for the GEMM core; docs/gemm.md describes the methods and the splits.
//
// The core multiplies a few rows of A by a panel of B, which is a few columns that were copied to
// lie in the order of their use. We choose how B gets into that order, how large a block of each
// operand the caches can hold, and how threads share the work. For [4096,64] * [64,64], B is small
// and used often, so one call packs it, and a second runs over the rows of A. For [1,4096] *
// [4096,4096], each element of B is used once, so it is read where it lies.
//
// Most numbers here affect where a sum is cut; see hlo/analysis/sum_order.h before you change one.
#include "hlojit/runtime/plans/gemm_plan.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/hlo/analysis/library_ops.h"
#include "hlojit/hlo/integers.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/runtime/plans/matrix_product.h"
#include "hlojit/runtime/plans/params.h"
#include "hlojit/runtime/routines/gemm/gemm.h"

namespace hlojit {
namespace {

using gemm::Arithmetic;
using gemm::kCacheLineBytes;
using gemm::kPackLines;
using gemm::kTileRows;
using gemm::Method;
using Kind = RoutineBuffer::Kind;

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = 1024 * kKiB;

// So few rows do not repay packing B, unless B is so narrow that it is as good as packed.
constexpr int64_t kSkinnyRows = 2 * kTileRows;
constexpr int64_t kNarrowLineBytes = 256;
// So many rows repay packing B once more, which costs as much as multiplying a few.
constexpr int64_t kRowsPerPacking = 16 * kTileRows;
// Inner products end in a sum across lanes, which only long lines repay.
constexpr int64_t kMinInnerDepth = 16;
constexpr int64_t kMaxInnerColumns = 8;

// A strip of A this deep leaves most of the L1 cache to B. If A is copied or transposed, several
// strips must fit. Windows overlap, and so take less room.
constexpr int64_t kBlockDepthBytes = 2 * kKiB;
constexpr int64_t kCopiedBlockDepthBytes = 1280;
constexpr int64_t kWindowsBlockDepthBytes = 4 * kKiB;
constexpr int64_t kInnerBlockDepthBytes = 8 * kKiB;
constexpr int64_t kMaxBlockColumns = 1024;
// The prefetchers follow this many lines of B at once.
constexpr int64_t kPassDepth = 16;
// Rows of A that are copied should stay in the L1 cache. Transposed ones are read in longer lines.
constexpr int64_t kCopiedBlockRows = 4 * kTileRows;
// Lines that lie a page apart defeat the prefetchers, and those that lie a multiple of
// kAliasingBytes apart share too few sets of the L1 cache to stay there.
constexpr int64_t kPageBytes = 4 * kKiB;
constexpr int64_t kAliasingBytes = 512;
// The offsets of so much depth are worked out at once, and then serve a whole batch.
constexpr int64_t kMaxTableSize = 2048;

// The bounds in docs/numerics.md let a term pass through 167 additions on its way to a vector, and
// through 1677 on its way to a matrix. It passes through one pass of a tile, the passes that are
// added to its part, and the sum of the parts:
//
//   vector, by tiles:           64 + 64 + 32
//   vector, by inner products:  32 + 32 + 20 to join the lanes and the tail, + 48 + 32
//   matrix:                     1024 + 512 + 32
constexpr int64_t kVectorPassDepth = 64;
constexpr int64_t kVectorPasses = 64;
constexpr int64_t kVectorInnerPasses = 48;
constexpr int64_t kMatrixPasses = 512;

// When the rows are split, each block of them reads all of B, which must stay in the caches.
constexpr int64_t kSmallPanelsBytes = 512 * kKiB;
constexpr int64_t kMaxPanelsBytes = 4 * kMiB;
constexpr int64_t kMaxPartsBytes = 1 * kMiB;

// Otherwise threads share the result in cells of about this size.
constexpr int64_t kCellRows = 8 * kTileRows;
constexpr int64_t kCellColumns = 64;

// Work is offered to so many threads, in pieces no shorter than this. A split by rows may offer
// fewer, since it keeps the neighbouring stages in the cache.
constexpr int64_t kMaxTasks = 64;
constexpr int64_t kEnoughRowTasks = 16;
constexpr double kMinTaskNanoseconds = 4000;
// For estimates of time: two multiply-adds a cycle at 3 GHz, and one core's share of the L3 cache.
constexpr double kVectorsPerNanosecond = 6;
constexpr double kBytesPerNanosecond = 40;

int64_t RoundUp(int64_t x, int64_t y) { return CeilDiv(x, y) * y; }

// The size of even pieces of `total`, each a multiple of `grain` and about `limit` at most.
int64_t EvenPiece(int64_t total, int64_t limit, int64_t grain) {
  return RoundUp(CeilDiv(total, CeilDiv(total, limit)), grain);
}

struct UnitTraits {
  const char* symbol;
  StageFunction function;
  int64_t vector_bytes;
  int64_t panel_vectors;  // The width of the widest tile of kTileRows rows.
  int64_t block_bytes;    // Of B: what fits well into the L2 cache of most such processors.
};

UnitTraits TraitsOf([[maybe_unused]] VectorUnit unit) {
#ifdef __x86_64__
  if (unit == VectorUnit::kAvx2) {
    return {"hlojit_gemm_avx2", gemm::hlojit_gemm_avx2, 32, 2, 384 * kKiB};
  }
  if (unit != VectorUnit::kBaseline) {
    return {"hlojit_gemm_avx512", gemm::hlojit_gemm_avx512, 64, 4, 512 * kKiB};
  }
#endif
  return {"hlojit_gemm_baseline", gemm::hlojit_gemm_baseline, 16, 4, 128 * kKiB};
}

class GemmPlanner {
 public:
  GemmPlanner(const Instruction& instruction, VectorUnit unit)
      : instruction_(instruction),
        has_bf16_dot_(unit == VectorUnit::kAvx512Bf16),
        unit_(TraitsOf(unit)),
        product_(AsMatrixProduct(instruction)),
        sum_bytes_(ByteWidth(product_.type)),
        lanes_(unit_.vector_bytes / sum_bytes_) {}

  RoutinePlan Plan() && {
    ChooseMethod();
    ChooseArithmetic();
    p_.gathers_a = GathersA();
    ChooseBlocks();
    const bool is_one_part = p_.depth <= MaxPartDepth();
    if (is_one_part && ArrivesInPanels()) {
      SplitByPanels();
    } else if (!is_one_part || !SplitByRows()) {
      SplitIntoCells();
    }
    LayOutWorkspace();
    AddCalls();
    return std::move(plan_);
  }

 private:
  bool UsesPanels() const {
    return p_.method != Method::kInPlace && p_.method != Method::kInnerProducts;
  }

  bool ArrivesInPanels() const {
    return product_.b.PanelWidth() == kPanelWidth && product_.rows <= kMaxRowsByPanels;
  }

  void ChooseMethod() {
    const MatrixProduct& m = product_;
    const auto runs_deep = [](const Factor& factor) {
      return Factor::RunLength(factor.depth) >= kMinInnerDepth;
    };
    const bool is_dot = instruction_.is(Opcode::kDot);
    const bool few_rows =
        is_dot && m.rows <= kMaxInnerColumns && m.rows < m.columns && runs_deep(m.b);
    const bool few_columns =
        m.columns <= lanes_ / 2 && runs_deep(m.a) && m.depth >= kMinInnerDepth * m.columns;
    p_.c_row_stride = m.groups * m.columns;
    if (few_rows || (is_dot && m.columns == 1 && !few_columns)) {
      // The transposed product goes into the transposed result.
      std::swap(product_.a, product_.b);
      std::swap(product_.rows, product_.columns);
      std::swap(p_.c_row_stride, p_.c_column_stride);
    }
    p_.batches = m.batches;
    p_.groups = m.groups;
    p_.rows = m.rows;
    p_.columns = m.columns;
    p_.depth = m.depth;
    p_.padding = m.padding;
    if (few_rows || few_columns) {
      p_.method = Method::kInnerProducts;
      p_.a = m.a.Oriented(true);
      p_.b = m.b.Oriented(true);
      return;
    }
    // Reading across the direction that a tile wants costs a transposition.
    p_.a = m.a.Oriented(Factor::RunLength(m.a.depth) >= Factor::RunLength(m.a.free) ||
                        runs_deep(m.a) || m.rows < kTileRows);
    if (!is_dot && m.b.index == 0 && m.b.type == m.type) {
      // B is a convolution's windows. They overlap, so packing would only make them larger.
      p_.gathers_b = 1;
      p_.b = m.b.Oriented(false);
      p_.method = Method::kInPlace;
      return;
    }
    p_.b = m.b.Oriented(Factor::RunLength(m.b.depth) > Factor::RunLength(m.b.free));
    p_.method = ReadsBInPlace()         ? Method::kInPlace
                : Constant() != nullptr ? Method::kConstant
                                        : Method::kPackBlocks;
  }

  bool ReadsBInPlace() const {
    if (p_.b.depth_is_inner || !(p_.b.is_matrix || ArrivesInPanels())) return false;
    const int64_t line_bytes = std::abs(p_.b.outer.dims[0].stride) * sum_bytes_;
    const bool is_narrow = line_bytes <= kNarrowLineBytes || ArrivesInPanels();
    if (!is_narrow || product_.b.type != product_.type) return p_.rows <= kSkinnyRows;
    const bool is_packed = line_bytes % unit_.vector_bytes == 0 &&
                           line_bytes <= unit_.panel_vectors * unit_.vector_bytes;
    return is_packed || p_.rows <= kRowsPerPacking;
  }

  const Literal* Constant() const { return instruction_.operand(product_.b.index)->literal(); }

  void ChooseArithmetic() {
    const auto both_are = [&](ElementType type) {
      return UsesPanels() && product_.a.type == type && product_.b.type == type;
    };
    element_bytes_ = 2;
    if (both_are(ElementType::kS8)) {
      p_.arithmetic = Arithmetic::kS16Pairs;
    } else if (both_are(ElementType::kBF16) && has_bf16_dot_) {
      p_.arithmetic = Arithmetic::kBf16Pairs;
    } else {
      element_bytes_ = sum_bytes_;
      p_.arithmetic = product_.type == ElementType::kF32   ? Arithmetic::kF32
                      : product_.type == ElementType::kF64 ? Arithmetic::kF64
                                                           : Arithmetic::kS32;
    }
  }

  // Whether tiles pick the elements of A from where they lie, rather than from rows that are
  // contiguous or were copied to be so.
  bool GathersA() const {
    if (p_.method == Method::kInnerProducts || product_.a.type != product_.type) return false;
    if (p_.a.depth_is_inner) return !p_.a.is_matrix;
    if (!p_.a.is_matrix) return true;
    // Each step along the depth of a transposed matrix reads another cache line.
    const int64_t step_bytes = std::abs(p_.a.outer.dims[0].stride) * sum_bytes_;
    const bool rereads_often = p_.columns > 2 * unit_.panel_vectors * lanes_;
    return step_bytes < kPageBytes && !(rereads_often && step_bytes % kAliasingBytes == 0);
  }

  void ChooseBlocks() {
    const bool is_inner = p_.method == Method::kInnerProducts;
    const bool has_long_rows = p_.a.depth_is_inner && (p_.a.is_matrix || p_.gathers_a);
    const int64_t depth_bytes = is_inner         ? kInnerBlockDepthBytes
                                : !has_long_rows ? kCopiedBlockDepthBytes
                                : p_.gathers_a   ? kWindowsBlockDepthBytes
                                                 : kBlockDepthBytes;
    // However wide the elements, a tile must run long enough to repay storing it.
    const int64_t max_depth = GivesFloatVector() && UsesPanels()
                                  ? kVectorPassDepth
                                  : depth_bytes / std::min<int64_t>(element_bytes_, sizeof(float));
    p_.block_depth = EvenPiece(p_.depth, max_depth, kPackLines);
    p_.part_depth = p_.depth;
    const bool copies_rows = p_.a.depth_is_inner && !has_long_rows;
    p_.block_rows = is_inner      ? gemm::kInnerRows
                    : copies_rows ? kCopiedBlockRows
                                  : gemm::kMaxBlockRows;
    // A block of B does not reach across the panels in which it arrives.
    const int64_t columns = ArrivesInPanels() ? kPanelWidth : p_.columns;
    p_.panel_columns = EvenPiece(columns, unit_.panel_vectors * lanes_, lanes_);
    const int64_t column_bytes = p_.block_depth * element_bytes_;
    p_.panel_bytes = p_.panel_columns * column_bytes + gemm::kPanelTrailerBytes;
    const int64_t max_columns = UsesPanels()
                                    ? std::min(unit_.block_bytes / column_bytes, kMaxBlockColumns)
                                    : kMaxBlockColumns;
    p_.block_columns = is_inner ? columns : EvenPiece(columns, max_columns, p_.panel_columns);
    const bool streams_b =
        p_.b.is_matrix && !p_.gathers_b && p_.columns * sum_bytes_ > kNarrowLineBytes;
    p_.pass_depth = streams_b            ? kPassDepth
                    : GivesFloatVector() ? std::min(p_.block_depth, kVectorPassDepth)
                                         : p_.block_depth;
  }

  bool GivesFloatVector() const {
    return IsFloat(product_.type) && instruction_.is(Opcode::kDot) &&
           std::min(p_.rows, p_.columns) == 1;
  }

  // How deep a sum may be before it has to be taken in parts, to stay accurate.
  int64_t MaxPartDepth() const {
    if (!IsFloat(product_.type)) return p_.depth;
    const int64_t passes = !GivesFloatVector()                   ? kMatrixPasses
                           : p_.method == Method::kInnerProducts ? kVectorInnerPasses
                                                                 : kVectorPasses;
    return passes * (p_.method == Method::kInPlace ? p_.pass_depth : p_.block_depth);
  }

  int64_t ResultSize() const { return p_.batches * p_.rows * p_.groups * p_.columns; }

  int64_t PanelCount() const {
    return p_.batches * p_.groups * CeilDiv(p_.depth, p_.block_depth) *
           CeilDiv(p_.columns, p_.panel_columns);
  }

  double Nanoseconds() const {
    const double vectors = static_cast<double>(ResultSize()) * p_.depth / lanes_;
    const int64_t bytes = instruction_.shape().byte_size() +
                          instruction_.operand(0)->shape().byte_size() +
                          instruction_.operand(1)->shape().byte_size();
    return vectors / kVectorsPerNanosecond + bytes / kBytesPerNanosecond;
  }

  int64_t WantedTasks() const {
    return std::clamp<double>(Nanoseconds() / kMinTaskNanoseconds, 1, kMaxTasks);
  }

  // Makes each row of the result a cell, unless that would cost too much memory, traffic or
  // parallelism.
  bool SplitByRows() {
    const int64_t all_bytes = PanelCount() * p_.panel_bytes;
    const int64_t matrix_bytes = all_bytes / p_.batches;
    // Then A or C is much larger than B: it matters most that those are not stored.
    const bool is_tall = p_.rows >= 4 * std::min(p_.depth, p_.columns);
    const bool is_inner = p_.method == Method::kInnerProducts;
    if (!is_inner && matrix_bytes > (is_tall ? kMaxPanelsBytes : kSmallPanelsBytes)) return false;

    const bool prepack = p_.method == Method::kPackBlocks && p_.rows > kRowsPerPacking &&
                         (is_tall || all_bytes <= kMaxPanelsBytes / 2);
    const bool by_matrices =
        !is_inner && p_.rows <= kRowsPerPacking && p_.method != Method::kConstant;
    RowSplit split{.rows = p_.batches * p_.rows, .nanoseconds = Nanoseconds()};
    if (is_inner) {
      split.grain = p_.block_rows;
      split.min_rows = kCacheLineBytes / sum_bytes_;
    } else if (by_matrices) {
      split.rows = p_.batches;
    } else {
      split.grain = kTileRows;
      split.min_rows = p_.method == Method::kPackBlocks && !prepack ? kRowsPerPacking
                       : matrix_bytes > unit_.block_bytes           ? 8 * kTileRows
                                                                    : 4 * kTileRows;
    }
    if (CeilDiv(split.rows, split.min_rows) < std::min(WantedTasks(), kEnoughRowTasks)) {
      return false;
    }
    if (prepack) p_.method = Method::kPrepacked;
    p_.cell_columns = p_.columns;
    split_ = split;
    is_c_local_ = p_.c_row_stride == p_.groups * p_.columns;
    is_a_local_ = product_.a.IsDenseByRows();
    if (by_matrices) MakeMatricesCells();
    return true;
  }

  // Few rows are not worth dividing. With whole matrices as cells, B can pass between stages too.
  void MakeMatricesCells() {
    p_.cell_rows = p_.rows;
    const bool in_place = p_.method == Method::kInPlace;
    if (instruction_.is(Opcode::kDot)) {
      is_a_local_ = product_.a.IsDenseByBatches();
      // In place, the last vector of a line may reach into the next matrix.
      is_b_local_ = product_.b.IsDenseByBatches() && (!in_place || p_.columns % lanes_ == 0);
    }
    p_.has_small_matrices = in_place && p_.batches > 1 && p_.padding.rank == 0 &&
                            product_.a.type == product_.type && product_.b.type == product_.type &&
                            p_.rows <= p_.block_rows && p_.depth <= p_.pass_depth;
    p_.gathers_a |= p_.has_small_matrices;
  }

  // Makes each panel of B a cell, so that it can be used as soon as it is computed.
  void SplitByPanels() {
    p_.cell_rows = p_.rows;
    p_.cell_columns = kPanelWidth;
    split_ = {.rows = p_.columns / kPanelWidth, .nanoseconds = Nanoseconds()};
    is_b_local_ = p_.method != Method::kConstant;
  }

  // Divides each matrix both ways and, if that leaves too few cells, the depth as well.
  void SplitIntoCells() {
    // What is streamed from memory is divided along the depth, which keeps its lines long.
    const bool is_streamed = p_.method == Method::kInPlace && p_.rows <= kSkinnyRows;
    p_.cell_rows = p_.method == Method::kInnerProducts ? p_.block_rows
                                                       : EvenPiece(p_.rows, kCellRows, kTileRows);
    p_.cell_columns = is_streamed ? p_.block_columns : RoundUp(kCellColumns, p_.panel_columns);
    const int64_t cells =
        p_.batches * CeilDiv(p_.rows, p_.cell_rows) * CeilDiv(p_.columns, p_.cell_columns);

    // Storing and adding a part must cost only a few percent of computing it.
    const int64_t min_part_depth = is_streamed && p_.rows == 1 ? 128 : 512;
    const int64_t parts = std::max(std::min({WantedTasks() / cells, p_.depth / min_part_depth,
                                             kMaxPartsBytes / (ResultSize() * sum_bytes_)}),
                                   CeilDiv(p_.depth, MaxPartDepth()));
    if (parts > 1) {
      const int64_t depth = CeilDiv(p_.depth, parts);
      p_.block_depth = EvenPiece(depth, p_.block_depth, kPackLines);
      p_.part_depth = RoundUp(depth, p_.block_depth);
      p_.parts = CeilDiv(p_.depth, p_.part_depth);
    }
    // A call should span whole blocks of B, and all the rows that use them.
    const int64_t block_cells =
        CeilDiv(p_.rows, p_.cell_rows) * CeilDiv(p_.block_columns, p_.cell_columns);
    split_ = {.rows = cells * p_.parts, .min_rows = block_cells, .nanoseconds = Nanoseconds()};
  }

  void LayOutWorkspace() {
    // The extra line keeps rows of A from lying a power of two apart.
    p_.a_block_stride = p_.block_depth + kCacheLineBytes / element_bytes_;
    const int64_t longest_line = std::max(p_.panel_columns, p_.block_depth);
    const int64_t a_elements = p_.gathers_a ? 0 : p_.block_rows * p_.a_block_stride;
    const int64_t staging_elements =
        p_.method == Method::kInnerProducts
            ? 0
            : std::max(kPackLines * longest_line, gemm::kTransposedLines * p_.block_rows);
    int64_t b_bytes = 0;
    if (p_.method == Method::kPackBlocks) {
      b_bytes = p_.block_columns / p_.panel_columns * p_.panel_bytes;
    } else if (p_.method == Method::kInnerProducts) {
      b_bytes = p_.columns * p_.a_block_stride * element_bytes_;
    } else if (p_.method == Method::kInPlace && p_.columns % lanes_ != 0 && !p_.b.is_padded) {
      b_bytes = p_.pass_depth * p_.block_columns * element_bytes_;
    }
    p_.staging_offset = RoundUp(a_elements * element_bytes_, kCacheLineBytes);
    p_.b_block_offset =
        RoundUp(p_.staging_offset + staging_elements * element_bytes_, kCacheLineBytes);
    p_.tables_offset = RoundUp(p_.b_block_offset + b_bytes, kCacheLineBytes);
    p_.table_size = std::min(p_.part_depth, kMaxTableSize);
    workspace_bytes_ =
        RoundUp(p_.tables_offset + 2 * p_.table_size * sizeof(int64_t), kCacheLineBytes);
  }

  RoutineCall& AddCall(gemm::Step step, std::vector<RoutineBuffer> buffers, RowSplit split) {
    p_.step = step;
    return plan_.calls.emplace_back(RoutineCall{.symbol = unit_.symbol,
                                                .function = unit_.function,
                                                .params = ParamBytes(p_),
                                                .buffers = std::move(buffers),
                                                .split = split,
                                                .workspace_bytes = workspace_bytes_});
  }

  RoutineBuffer AddTemporary(int64_t bytes) {
    plan_.temporary_bytes.push_back(bytes);
    return {Kind::kTemporary, static_cast<int>(plan_.temporary_bytes.size()) - 1};
  }

  static RoutineBuffer Written(RoutineBuffer buffer) {
    buffer.is_written = true;
    return buffer;
  }

  // The buffer of a factor, after a call that pads it if it needs one.
  RoutineBuffer AddFactor(const Factor& factor, gemm::Operand& operand) {
    const RoutineBuffer input{Kind::kOperand, factor.index};
    if (!operand.is_padded) return input;
    const int64_t width = ByteWidth(factor.type);
    const int64_t bytes = operand.element_count * width;
    operand.element_count += lanes_;  // Room for the last vector of a line that is read in place.
    const RoutineBuffer padded = AddTemporary(operand.element_count * width);
    AddCall(gemm::Step::kPad, {input, Written(padded)},
            {.rows = bytes,
             .grain = std::min(kCacheLineBytes, bytes),
             .nanoseconds = 2 * bytes / kBytesPerNanosecond})
        .workspace_bytes = 0;
    return padded;
  }

  void AddCalls() {
    RoutineBuffer result{Kind::kResult, 0, true};
    RoutineBuffer a = AddFactor(product_.a, p_.a);
    RoutineBuffer b = AddFactor(product_.b, p_.b);
    result.is_row_local = is_c_local_;
    a.is_row_local = is_a_local_;
    b.is_row_local = is_b_local_;
    if (p_.method == Method::kPrepacked) {
      const int64_t bytes = PanelCount() * p_.panel_bytes;
      const RoutineBuffer panels = AddTemporary(bytes);
      AddCall(gemm::Step::kPack, {b, Written(panels)},
              {.rows = PanelCount(), .nanoseconds = 2 * bytes / kBytesPerNanosecond});
      AddCall(gemm::Step::kMultiply, {result, a, b, panels}, split_);
      return;
    }
    const int64_t parts_bytes = p_.parts * ResultSize() * sum_bytes_;
    const RoutineBuffer sums = p_.parts > 1 ? AddTemporary(parts_bytes) : result;
    RoutineCall& multiply = AddCall(gemm::Step::kMultiply, {Written(sums), a, b}, split_);
    if (p_.method == Method::kConstant) AppendPanels(multiply.params);
    if (p_.parts == 1) return;
    AddCall(gemm::Step::kSumParts, {result, sums},
            {.rows = ResultSize(),
             .grain = kCacheLineBytes / sum_bytes_,
             .nanoseconds = parts_bytes / kBytesPerNanosecond});
  }

  // Packs with the baseline routine, since this processor may not have the target's unit.
  void AppendPanels(std::string& params) const {
    gemm::Params pack = p_;
    pack.step = gemm::Step::kPack;
    Literal workspace(Shape(ElementType::kU8, {workspace_bytes_}));
    params.resize(gemm::kConstantPanelsOffset + PanelCount() * p_.panel_bytes);
    void* const buffers[] = {const_cast<std::byte*>(Constant()->data()),
                             params.data() + gemm::kConstantPanelsOffset};
    const StageEnvironment environment{&pack, workspace.mutable_data()};
    gemm::hlojit_gemm_baseline(buffers, 0, PanelCount(), &environment);
  }

  const Instruction& instruction_;
  const bool has_bf16_dot_;
  const UnitTraits unit_;
  MatrixProduct product_;
  const int64_t sum_bytes_;
  const int64_t lanes_;
  int64_t element_bytes_ = 0;  // Of a packed element.
  int64_t workspace_bytes_ = 0;
  gemm::Params p_;
  RowSplit split_;
  bool is_a_local_ = false, is_b_local_ = false, is_c_local_ = false;  // To the split's rows.
  RoutinePlan plan_;
};

}  // namespace

RoutinePlan PlanGemm(const Instruction& instruction, VectorUnit unit) {
  return GemmPlanner(instruction, unit).Plan();
}

}  // namespace hlojit
