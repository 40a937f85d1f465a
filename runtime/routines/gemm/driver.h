// The steps of the routine: from a range of rows to the blocks that are packed and multiplied.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "hlojit/runtime/routines/gemm/arithmetic.h"
#include "hlojit/runtime/routines/gemm/gather.h"
#include "hlojit/runtime/routines/gemm/gemm.h"
#include "hlojit/runtime/routines/gemm/pack.h"
#include "hlojit/runtime/routines/gemm/padding.h"
#include "hlojit/runtime/routines/gemm/tiles.h"

namespace hlojit::gemm {
namespace {

template <typename Math>
class Driver {
  using Unit = Math::Unit;
  using Sum = Math::Sum;
  using Element = Math::Element;
  using Word = Math::Word;

 public:
  Driver(void* const* buffers, const StageEnvironment& environment)
      : p_(*static_cast<const Params*>(environment.params)),
        buffers_(buffers),
        a_block_{static_cast<Element*>(environment.workspace), p_.a_block_stride},
        staging_(Advanced<Element>(environment.workspace, p_.staging_offset)),
        b_block_(Advanced<std::byte>(environment.workspace, p_.b_block_offset)),
        packer_(p_, staging_),
        a_depth_(p_.gathers_a ? DepthAxis(p_.a) : kWords,
                 Advanced<int64_t>(environment.workspace, p_.tables_offset), p_.table_size),
        b_depth_(DepthAxis(p_.b),
                 Advanced<int64_t>(environment.workspace, p_.tables_offset) + p_.table_size,
                 p_.table_size) {}

  void Run(int64_t begin, int64_t end) {
    switch (p_.step) {
      case Step::kPad:
        return Pad(p_.padding, 0, static_cast<const std::byte*>(buffers_[0]),
                   static_cast<std::byte*>(buffers_[1]), begin, end);
      case Step::kPack:
        return Prepack(begin, end);
      case Step::kMultiply:
        if constexpr (!Math::kIsPaired) {
          if (p_.has_small_matrices) return MultiplySmallMatrices(begin, end);
        }
        return MultiplyCells(begin, end);
      case Step::kSumParts:
        return SumParts(begin, end);
    }
  }

  // Prepacked panels are ordered by matrix, block of depth and column.
  void Prepack(int64_t begin, int64_t end) const {
    const int64_t panels = CeilDiv(p_.columns, p_.panel_columns);
    const int64_t blocks = CeilDiv(p_.depth, p_.block_depth);
    for (int64_t count; begin < end; begin += count) {
      const int64_t panel = begin % panels;
      const int64_t block = begin / panels % blocks;
      const int64_t matrix = begin / panels / blocks;
      count = Min(Min(end - begin, panels - panel), p_.block_columns / p_.panel_columns);
      packer_.Pack(SelectMatrix(p_.b, buffers_[0], matrix / p_.groups, matrix % p_.groups),
                   Range{0, p_.depth}.Piece(block * p_.block_depth, p_.block_depth),
                   Range{0, p_.columns}.Piece(panel * p_.panel_columns, count * p_.panel_columns),
                   Advanced<std::byte>(buffers_[1], begin * p_.panel_bytes));
    }
  }

 private:
  // The depth of a row that is contiguous.
  static constexpr Axis kWords{.dims = {{INT64_MAX, Math::kWordDepth}}};

  // A rectangle of one matrix of C, and the range of depth that is summed into it.
  struct Task {
    Source a, b;
    int64_t matrix;  // Counts batches and groups.
    Sum* c;          // The whole matrix.
    Range rows, columns, depth;
  };

  template <typename T>
  static T* Advanced(void* data, int64_t bytes) {
    return reinterpret_cast<T*>(static_cast<std::byte*>(data) + bytes);
  }

  int64_t ResultSize() const { return p_.batches * p_.rows * p_.groups * p_.columns; }

  const std::byte* FindPanels(const Task& task, Range depth, Range columns) const {
    if (p_.method == Method::kPackBlocks) {
      packer_.Pack(task.b, depth, columns, b_block_);
      return b_block_;
    }
    const std::byte* panels = p_.method == Method::kConstant
                                  ? reinterpret_cast<const std::byte*>(&p_) + kConstantPanelsOffset
                                  : static_cast<const std::byte*>(buffers_[3]);
    const int64_t block =
        task.matrix * CeilDiv(p_.depth, p_.block_depth) + depth.first / p_.block_depth;
    const int64_t panel =
        block * CeilDiv(p_.columns, p_.panel_columns) + columns.first / p_.panel_columns;
    return panels + panel * p_.panel_bytes;
  }

  // By halves, so that each part passes through few additions however many there are.
  template <typename V>
  static V SumOfParts(Lines<const Sum> parts, int64_t count) {
    if (count > kPartChain) {
      return SumOfParts<V>(parts, count / 2) +
             SumOfParts<V>({parts[count / 2], parts.stride}, count - count / 2);
    }
    V sum = Load<V>(parts[0]);
    for (int64_t part = 1; part < count; ++part) sum += Load<V>(parts[part]);
    return sum;
  }

  void SumParts(int64_t begin, int64_t end) const {
    using Sums = Math::Sums;
    Sum* c = static_cast<Sum*>(buffers_[0]);
    const auto sum_at = [&]<typename V>(int64_t i, V) {
      Store(c + i,
            SumOfParts<V>({static_cast<const Sum*>(buffers_[1]) + i, ResultSize()}, p_.parts));
    };
    for (; begin + Math::kLanes <= end; begin += Math::kLanes) sum_at(begin, Sums{});
    for (; begin < end; ++begin) sum_at(begin, Sum{});
  }

  // Joins the cells into rectangles that are as large as can be, since each packs its own blocks.
  void MultiplyCells(int64_t begin, int64_t end) {
    const int64_t down = CeilDiv(p_.rows, p_.cell_rows);
    const int64_t across = CeilDiv(p_.columns, p_.cell_columns);
    int64_t row = begin % down;
    int64_t column = begin / down % across;
    int64_t batch = begin / down / across % p_.batches;
    int64_t part = begin / down / across / p_.batches;
    for (int64_t left = end - begin; left > 0; row = 0) {
      const int64_t height = Min(left, down - row);
      int64_t width = height == down ? across - column : 1;
      if (width * height > left) width = left / height;
      MultiplyGroups(part, batch,
                     Range{0, p_.rows}.Piece(row * p_.cell_rows, height * p_.cell_rows),
                     Range{0, p_.columns}.Piece(column * p_.cell_columns, width * p_.cell_columns));
      left -= width * height;
      column += width;
      if (column < across) continue;
      column = 0;
      if (++batch < p_.batches) continue;
      batch = 0;
      ++part;
    }
  }

  // Describes one matrix and then only moves the pointers, since that takes as long as a tile.
  void MultiplySmallMatrices(int64_t begin, int64_t end) {
    const Range depth{0, p_.depth};
    const int64_t length = RoundUp(p_.columns, Math::kLanes);
    FillOffsets(FreeAxis(p_.a), {0, p_.rows}, row_offsets_);
    Block<Math, ScatteredLines<const Element>> block{
        .a = {{nullptr, row_offsets_}, a_depth_.Find(depth, p_.depth)},
        .b = {nullptr, b_depth_.Find(depth, p_.depth)},
        .c = {nullptr, p_.c_row_stride},
        .rows = p_.rows,
        .columns = p_.columns,
        .words = p_.depth,
        .panel_columns = length};
    const int64_t reach = Max(block.b.offsets[0], block.b.offsets[p_.depth - 1]) + length;
    for (int64_t batch = begin; batch < end; ++batch) {
      const Source a = SelectMatrix(p_.a, buffers_[1], batch, 0);
      const Source b = SelectMatrix(p_.b, buffers_[2], batch, 0);
      if (b.offset + reach > p_.b.element_count) return MultiplyCells(batch, end);
      block.a.rows.data = static_cast<const Element*>(a.data) + a.offset;
      block.b.data = static_cast<const Element*>(b.data) + b.offset;
      block.c.data = static_cast<Sum*>(buffers_[0]) + batch * p_.rows * p_.columns;
      MultiplyBlock(block);
    }
  }

  void MultiplyGroups(int64_t part, int64_t batch, Range rows, Range columns) {
    Sum* c = static_cast<Sum*>(buffers_[0]) + part * ResultSize() +
             batch * p_.rows * p_.groups * p_.columns;
    const Range depth = Range{0, p_.depth}.Piece(part * p_.part_depth, p_.part_depth);
    for (int64_t group = 0; group < p_.groups; ++group) {
      const Task task{SelectMatrix(p_.a, buffers_[1], batch, group),
                      SelectMatrix(p_.b, buffers_[2], batch, group),
                      batch * p_.groups + group,
                      c + group * p_.columns,
                      rows,
                      columns,
                      depth};
      for (int64_t j = columns.first; j < columns.end(); j += p_.block_columns) {
        for (int64_t k = depth.first; k < depth.end(); k += p_.block_depth) {
          MultiplyByBlock(task, depth.Piece(k, p_.block_depth), columns.Piece(j, p_.block_columns));
        }
      }
      if constexpr (std::is_floating_point_v<Sum>) {
        if (p_.padding.rank == 0) continue;
        TakeOutPadding<Math::kLanes>(p_.padding, task.a, task.b, rows, columns, depth,
                                     Corner(task, rows, columns));
      }
    }
  }

  Lines<Sum> Corner(const Task& task, Range rows, Range columns) const {
    return {task.c + rows.first * p_.c_row_stride + columns.first * p_.c_column_stride,
            p_.c_row_stride};
  }

  // Multiplies all of the task's rows by one block of B.
  void MultiplyByBlock(const Task& task, Range depth, Range columns) {
    if constexpr (!Math::kIsPaired) {
      if (p_.method == Method::kInnerProducts) return MultiplyLines(task, depth, columns);
    }
    const std::byte* panels =
        p_.method == Method::kInPlace ? nullptr : FindPanels(task, depth, columns);
    for (int64_t i = task.rows.first; i < task.rows.end(); i += p_.block_rows) {
      const Range rows = task.rows.Piece(i, p_.block_rows);
      const ScatteredRows<Element> a = FindRows(task, rows, depth);
      if (panels != nullptr) {
        MultiplyPacked(task, a, panels, rows, depth, columns);
      } else if constexpr (!Math::kIsPaired) {
        MultiplyInPlace(task, a, rows, depth, columns);
      }
    }
  }

  ScatteredRows<Element> FindRows(const Task& task, Range rows, Range depth) {
    if (p_.gathers_a) {
      FillOffsets(FreeAxis(p_.a), rows, row_offsets_);
      return {{static_cast<const Element*>(task.a.data) + task.a.offset, row_offsets_},
              a_depth_.Find(depth, task.depth.end())};
    }
    const int64_t padded_depth = Math::kIsPaired ? RoundUp(depth.count, kPackLines) : depth.count;
    const Lines<const Element> lines =
        FetchRows<Unit>(task.a, rows, depth, padded_depth, a_block_, staging_);
    FillEvenly(0, lines.stride, rows.count + kTileRows, row_offsets_);
    const int64_t words = CeilDiv(depth.count, Math::kWordDepth);
    return {{lines.data, row_offsets_}, a_depth_.Find({0, words}, words)};
  }

  template <typename TileMath = Math>
  void MultiplyPacked(const Task& task, ScatteredRows<Element> a, const std::byte* panels,
                      Range rows, Range depth, Range columns) const {
    if constexpr (TileMath::kFlushesSubnormals) {
      bool safe = packer_.AreSafe(panels, columns.count);
      for (int64_t i = 0; i < rows.count; ++i) {
        safe &= Math::IsSafe(a.rows[i], RoundUp(depth.count, kPackLines));
      }
      if (!safe) return MultiplyPacked<typename Math::Exact>(task, a, panels, rows, depth, columns);
    }
    const bool is_cached = p_.gathers_a || a.rows.data == a_block_.data;
    MultiplyBlock(Block<TileMath, Lines<const Word>>{
        .a = a,
        .b = {reinterpret_cast<const Word*>(panels), p_.panel_columns},
        .c = Corner(task, rows, columns),
        .rows = rows.count,
        .columns = columns.count,
        .words = CeilDiv(depth.count, Math::kWordDepth),
        .panel_columns = p_.panel_columns,
        .panel_stride = p_.panel_bytes / int64_t{sizeof(Word)},
        .accumulate = depth.first > task.depth.first,
        .rows_ahead = is_cached ? 0 : task.rows.end() - rows.first});
  }

  // Streams a few lines of B at a time. The lanes past its last column hold whatever follows, and
  // are thrown away; only where they would leave the array are the lines copied.
  void MultiplyInPlace(const Task& task, ScatteredRows<Element> a, Range rows, Range depth,
                       Range columns) {
    const int64_t length = RoundUp(columns.count, Math::kLanes);
    const int64_t start = task.b.offset + Cursor(p_.b.inner, columns.first).offset();
    for (int64_t k = depth.first; k < depth.end(); k += p_.pass_depth) {
      const Range pass = depth.Piece(k, p_.pass_depth);
      const auto multiply = [&](auto b) {
        MultiplyBlock(Block<Math, decltype(b)>{.a = {a.rows, a.depth + (k - depth.first)},
                                               .b = b,
                                               .c = Corner(task, rows, columns),
                                               .rows = rows.count,
                                               .columns = columns.count,
                                               .words = pass.count,
                                               .panel_columns = length,
                                               .accumulate = k > task.depth.first});
      };
      const auto multiply_within = [&](auto b, const auto* data) {
        // The lines of a reversed kernel run backwards.
        const int64_t furthest = Max(b[0] - data, b[pass.count - 1] - data);
        if (furthest + length <= p_.b.element_count) return multiply(b);
        multiply(Fetch<Unit>(task.b, pass, columns, pass.count, length,
                             Lines<Element>{reinterpret_cast<Element*>(b_block_), length}));
      };
      if (p_.gathers_b) {
        const auto* data = static_cast<const Element*>(task.b.data);
        const int64_t* offsets = b_depth_.Find(pass, task.depth.end());
        multiply_within(ScatteredLines<const Element>{data + start, offsets}, data);
        continue;
      }
      const int64_t stride = p_.b.outer.dims[0].stride;
      WithStorage<Element>(p_.b.storage, task.b.data, [&]<typename B>(const B* data) {
        multiply_within(Lines<const B>{data + (start + k * stride), stride}, data);
      });
    }
  }

  void MultiplyLines(const Task& task, Range depth, Range columns) const {
    const Lines<const Sum> b =
        Fetch<Unit>(task.b, columns, depth, columns.count, depth.count,
                    Lines<Sum>{reinterpret_cast<Sum*>(b_block_), a_block_.stride});
    const auto multiply = [&](auto a, Range rows) {
      InnerProducts<Math>(a, rows.count, b, columns.count, depth.count,
                          depth.first > task.depth.first, Corner(task, rows, columns),
                          p_.c_column_stride);
    };
    if (p_.a.is_matrix) {
      return WithStorage<Sum>(p_.a.storage, task.a.data, [&](const auto* data) {
        multiply(LinesInPlace(task.a, data, task.rows.first, depth.first), task.rows);
      });
    }
    for (int64_t i = task.rows.first; i < task.rows.end(); i += p_.block_rows) {
      const Range rows = task.rows.Piece(i, p_.block_rows);
      multiply(Fetch<Unit>(task.a, rows, depth, rows.count, depth.count, a_block_), rows);
    }
  }

  const Params& p_;
  void* const* buffers_;
  Lines<Element> a_block_;
  Element* staging_;
  std::byte* b_block_;
  PanelPacker<Math> packer_;
  OffsetTable a_depth_, b_depth_;
  int64_t row_offsets_[kMaxBlockRows + kTileRows];  // The rows after a block are prefetched.
};

// The routine, for a vector unit as arithmetic.h describes them.
template <typename Unit>
void RunGemm(void* const* buffers, int64_t begin, int64_t end,
             const StageEnvironment* environment) {
  const auto run = [&]<typename Math>(Math) {
    Driver<Math>(buffers, *environment).Run(begin, end);
  };
  switch (static_cast<const Params*>(environment->params)->arithmetic) {
    case Arithmetic::kF32:
      return run(PlainMath<Unit, float>());
    case Arithmetic::kF64:
      return run(PlainMath<Unit, double>());
    case Arithmetic::kS32:
      return run(PlainMath<Unit, uint32_t>());
    case Arithmetic::kS16Pairs:
      return run(S16PairMath<Unit>());
    case Arithmetic::kBf16Pairs:
      if constexpr (Unit::kHasBf16Dot) {
        return run(Bf16PairMath<Unit>());
      } else {  // Only ever to pack a constant for a unit that has the instruction.
        return Driver<Bf16PairMath<Unit>>(buffers, *environment).Prepack(begin, end);
      }
  }
}

}  // namespace
}  // namespace hlojit::gemm
