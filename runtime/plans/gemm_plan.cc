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
#include <string>
#include <utility>
#include <vector>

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

// A strip of A this deep leaves most of the L1 cache to B. If A is copied, several strips must fit.
constexpr int64_t kBlockDepthBytes = 2 * kKiB;
constexpr int64_t kCopiedBlockDepthBytes = 1280;
constexpr int64_t kInnerBlockDepthBytes = 8 * kKiB;
constexpr int64_t kMaxBlockColumns = 1024;
// The prefetchers follow this many lines of B at once.
constexpr int64_t kPassDepth = 16;
// Rows of A that are copied should stay in the L1 cache. Transposed ones are read in longer lines.
constexpr int64_t kCopiedBlockRows = 4 * kTileRows;
constexpr int64_t kBlockRows = 8 * kTileRows;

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
    ChooseBlocks();
    const bool by_rows = p_.depth <= MaxPartDepth() && SplitByRows();
    if (!by_rows) SplitIntoCells();
    LayOutWorkspace();
    AddCalls(by_rows);
    return std::move(plan_);
  }

 private:
  bool UsesPanels() const {
    return p_.method != Method::kInPlace && p_.method != Method::kInnerProducts;
  }

  void ChooseMethod() {
    const MatrixProduct& m = product_;
    const auto runs_deep = [](const Factor& factor) {
      return Factor::RunLength(factor.depth) >= kMinInnerDepth;
    };
    const bool is_dot = instruction_.is(Opcode::kDot);
    const bool few_rows =
        is_dot && m.rows <= kMaxInnerColumns && m.rows < m.columns && runs_deep(m.b);
    const bool few_columns = m.columns <= lanes_ / 2 && runs_deep(m.a);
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
    if (few_rows || few_columns) {
      p_.method = Method::kInnerProducts;
      p_.a = m.a.Oriented(true);
      p_.b = m.b.Oriented(true);
      return;
    }
    // Reading across the direction that a tile wants costs a transposition.
    p_.a = m.a.Oriented(Factor::RunLength(m.a.depth) >= Factor::RunLength(m.a.free) ||
                        runs_deep(m.a) || m.rows < kTileRows);
    p_.b = m.b.Oriented(Factor::RunLength(m.b.depth) > Factor::RunLength(m.b.free));
    const bool is_narrow =
        m.b.type == m.type && p_.b.outer.dims[0].stride * sum_bytes_ <= kNarrowLineBytes;
    const bool in_place = p_.b.is_matrix && !p_.b.depth_is_inner &&
                          m.rows <= (is_narrow ? kRowsPerPacking : kSkinnyRows);
    p_.method = in_place                ? Method::kInPlace
                : Constant() != nullptr ? Method::kConstant
                                        : Method::kPackBlocks;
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

  void ChooseBlocks() {
    const bool is_inner = p_.method == Method::kInnerProducts;
    const bool copies_a = !p_.a.depth_is_inner || !p_.a.is_matrix;
    const int64_t depth_bytes = is_inner   ? kInnerBlockDepthBytes
                                : copies_a ? kCopiedBlockDepthBytes
                                           : kBlockDepthBytes;
    // However wide the elements, a tile must run long enough to repay storing it.
    const int64_t max_depth = GivesFloatVector() && UsesPanels()
                                  ? kVectorPassDepth
                                  : depth_bytes / std::min<int64_t>(element_bytes_, sizeof(float));
    p_.block_depth = EvenPiece(p_.depth, max_depth, kPackLines);
    p_.part_depth = p_.depth;
    const bool copies_rows = p_.a.depth_is_inner && !p_.a.is_matrix;
    p_.block_rows = is_inner ? gemm::kInnerRows : copies_rows ? kCopiedBlockRows : kBlockRows;
    p_.panel_columns = std::min(unit_.panel_vectors * lanes_, RoundUp(p_.columns, lanes_));
    const int64_t column_bytes = p_.block_depth * element_bytes_;
    p_.panel_bytes = p_.panel_columns * column_bytes + gemm::kPanelTrailerBytes;
    const int64_t max_columns = UsesPanels()
                                    ? std::min(unit_.block_bytes / column_bytes, kMaxBlockColumns)
                                    : kMaxBlockColumns;
    p_.block_columns = is_inner ? p_.columns : EvenPiece(p_.columns, max_columns, p_.panel_columns);
    p_.pass_depth = p_.columns * sum_bytes_ > kNarrowLineBytes ? kPassDepth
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
    RowSplit split{.rows = p_.batches * p_.rows, .nanoseconds = Nanoseconds()};
    if (is_inner) {
      split.grain = p_.block_rows;
      split.min_rows = kCacheLineBytes / sum_bytes_;
    } else if (p_.rows <= kRowsPerPacking && p_.method != Method::kConstant) {
      split.grain = split.min_rows = p_.rows;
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
    return true;
  }

  // Divides each matrix both ways and, if that leaves too few cells, the depth as well.
  void SplitIntoCells() {
    // What is streamed from memory is divided along the depth, which keeps its lines long.
    const bool is_streamed = p_.method == Method::kInPlace && p_.rows <= kSkinnyRows;
    constexpr int64_t kCellRows = 8 * kTileRows;
    constexpr int64_t kCellColumns = 64;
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
    const int64_t longest_line = std::max(p_.block_columns, p_.block_depth);
    const int64_t a_elements = p_.block_rows * p_.a_block_stride;
    const int64_t staging_elements =
        p_.method == Method::kInnerProducts
            ? 0
            : std::max(kPackLines * longest_line, gemm::kTransposedLines * p_.block_rows);
    int64_t b_bytes = 0;
    if (p_.method == Method::kPackBlocks) {
      b_bytes = p_.block_columns / p_.panel_columns * p_.panel_bytes;
    } else if (p_.method == Method::kInnerProducts) {
      b_bytes = p_.columns * p_.a_block_stride * element_bytes_;
    } else if (p_.method == Method::kInPlace && p_.columns % lanes_ != 0) {
      b_bytes = p_.pass_depth * p_.block_columns * element_bytes_;
    }
    p_.staging_offset = RoundUp(a_elements * element_bytes_, kCacheLineBytes);
    p_.b_block_offset =
        RoundUp(p_.staging_offset + staging_elements * element_bytes_, kCacheLineBytes);
    workspace_bytes_ = RoundUp(p_.b_block_offset + b_bytes, kCacheLineBytes);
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

  void AddCalls(bool by_rows) {
    RoutineBuffer result{Kind::kResult, 0, true};
    RoutineBuffer a{Kind::kOperand, product_.a.index};
    const RoutineBuffer b{Kind::kOperand, product_.b.index};
    result.is_row_local = by_rows && p_.c_row_stride == p_.groups * p_.columns;
    a.is_row_local = by_rows && product_.a.IsDenseByRows();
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
  RoutinePlan plan_;
};

}  // namespace

RoutinePlan PlanGemm(const Instruction& instruction, VectorUnit unit) {
  return GemmPlanner(instruction, unit).Plan();
}

}  // namespace hlojit
