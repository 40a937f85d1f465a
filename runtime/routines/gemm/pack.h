// Brings blocks of the operands into the layouts that tiles read: A as rows that run along the
// depth, and B as panels, each a few vectors wide, with one line for each word of depth.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hlojit/runtime/routines/gemm/gather.h"
#include "hlojit/runtime/routines/vectors.h"

namespace hlojit::gemm {
namespace {

// Squares of eight fill the registers of AVX2, and larger ones save little.
template <typename Unit, typename T>
constexpr int kSquareSide = Min(8, Unit::kVectorBytes / sizeof(T));

// Moves items of type T, each of which may span several elements. `line_count` and `length`, in
// items, are multiples of the square's side.
template <typename Unit, typename T, typename Element>
void Transpose(Lines<const Element> from, int64_t line_count, int64_t length, Lines<Element> to) {
  constexpr int kSide = kSquareSide<Unit, T>;
  constexpr int kItemElements = std::is_same_v<T, Element> ? 1 : 2;
  for (int64_t line = 0; line < line_count; line += kSide) {
    for (int64_t i = 0; i < length; i += kSide) {
      Vector<T, kSide> rows[kSide];
      HLOJIT_UNROLL
      for (int r = 0; r < kSide; ++r) {
        rows[r] = Load<Vector<T, kSide>>(from[line + r] + i * kItemElements);
      }
      TransposeSquare(rows);
      HLOJIT_UNROLL
      for (int r = 0; r < kSide; ++r) Store(to[i + r] + line * kItemElements, rows[r]);
    }
  }
}

// The rows of A, extended with zeros to `padded_depth`, in `block` unless they can be read in
// place.
template <typename Unit, typename T>
HLOJIT_INLINE Lines<const T> FetchRows(const Source& source, Range rows, Range depth,
                                       int64_t padded_depth, Lines<T> block, T* staging) {
  if (source.operand.depth_is_inner) {
    return Fetch<Unit>(source, rows, depth, rows.count, padded_depth, block);
  }
  constexpr int kSide = kSquareSide<Unit, T>;
  const int64_t length = RoundUp(rows.count, kSide);
  for (int64_t k = 0; k < depth.count; k += kTransposedLines) {
    const Range piece = depth.Piece(depth.first + k, kTransposedLines);
    const int64_t line_count = RoundUp(Min(kTransposedLines, padded_depth - k), kSide);
    // Whatever is staged past the last row becomes rows that nothing reads.
    const Lines<const T> lines =
        Fetch<Unit>(source, piece, rows, line_count, source.operand.is_matrix ? length : rows.count,
                    Lines<T>{staging, length});
    Transpose<Unit, T>(lines, line_count, length, Lines<T>{block.data + k, block.stride});
  }
  return {block.data, block.stride};
}

template <int kLanes>
constexpr int InterleavedLane(int lane) {
  return lane / 2 + lane % 2 * kLanes;
}

// The words for one vector of columns, from the line of B at `from` and, for pairs, the next.
template <typename Math, typename From>
HLOJIT_INLINE auto LoadWords(const From* from, int64_t stride) {
  constexpr int kLanes = Math::kLanes;
  const auto first = LoadWidened<typename Math::Element, kLanes>(from);
  if constexpr (Math::kIsPaired) {
    const auto second = LoadWidened<typename Math::Element, kLanes>(from + stride);
    return Shuffle<2 * kLanes, InterleavedLane<kLanes>>(first, second);
  } else {
    return first;
  }
}

// Packs blocks of B. Columns and depth beyond the block are zeros.
template <typename Math>
class PanelPacker {
  using Unit = Math::Unit;
  using Element = Math::Element;
  static constexpr int kWordDepth = Math::kWordDepth;

 public:
  PanelPacker(const Params& params, Element* staging)
      : width_(params.panel_columns), panel_bytes_(params.panel_bytes), staging_(staging) {}

  void Pack(const Source& source, Range depth, Range columns, std::byte* panels) const {
    const int64_t panel_count = CeilDiv(columns.count, width_);
    for (int64_t p = PackWholePanels(source, depth, columns, panels); p < panel_count; ++p) {
      const Range piece = columns.Piece(columns.first + p * width_, width_);
      if (source.operand.depth_is_inner) {
        PackColumns(source, depth, piece, Panel(panels, p));
      } else {
        PackLines(source, depth, piece, Panel(panels, p));
      }
    }
    if constexpr (Math::kFlushesSubnormals) {
      for (int64_t p = 0; p < panel_count; ++p) {
        const int64_t count = RoundUp(depth.count, kWordDepth) * width_;
        panels[(p + 1) * panel_bytes_ - 1] = std::byte{Math::IsSafe(Panel(panels, p).data, count)};
      }
    }
  }

  // Whether Math::IsSafe holds for all of the panels.
  bool AreSafe(const std::byte* panels, int64_t columns) const {
    for (int64_t p = 0; p * width_ < columns; ++p) {
      if (panels[(p + 1) * panel_bytes_ - 1] == std::byte{0}) return false;
    }
    return true;
  }

 private:
  Lines<Element> Panel(std::byte* panels, int64_t p) const {
    return {reinterpret_cast<Element*>(panels + p * panel_bytes_), width_ * kWordDepth};
  }

  // One panel, from lines that run along the depth.
  void PackColumns(const Source& source, Range depth, Range columns, Lines<Element> panel) const {
    constexpr int kSide = kSquareSide<Unit, typename Math::Word>;
    const int64_t length = RoundUp(depth.count, kSide * kWordDepth);
    for (int64_t j = 0; j < width_; j += kSide) {
      const Range group{columns.first + j, Max(0, Min(kSide, columns.count - j))};
      const Lines<const Element> lines =
          Fetch<Unit>(source, group, depth, kSide, length, Lines<Element>{staging_, length});
      Transpose<Unit, typename Math::Word>(
          lines, kSide, length / kWordDepth,
          Lines<Element>{panel.data + j * kWordDepth, panel.stride});
    }
  }

  // One panel, from lines that run along the columns.
  void PackLines(const Source& source, Range depth, Range columns, Lines<Element> panel) const {
    if constexpr (!Math::kIsPaired) {
      return GatherExtended<Unit>(source, depth, columns, depth.count, width_, panel);
    }
    for (int64_t k = 0; k < depth.count; k += kPackLines) {
      const Range piece = depth.Piece(depth.first + k, kPackLines);
      const int64_t words = CeilDiv(piece.count, kWordDepth);
      CopyWords(Fetch<Unit>(source, piece, columns, words * kWordDepth, width_,
                            Lines<Element>{staging_, width_}),
                words, panel[k / kWordDepth]);
    }
  }

  // Packs the whole panels of a plain matrix side by side, so that its lines are read from end to
  // end. Returns how many there are.
  int64_t PackWholePanels(const Source& source, Range depth, Range columns,
                          std::byte* panels) const {
    const Operand& operand = source.operand;
    if (!operand.is_matrix || operand.depth_is_inner || depth.count % kWordDepth != 0) return 0;
    const int64_t count = columns.count / width_;
    WithStorage<Element>(operand.storage, source.data, [&](const auto* data) {
      for (int64_t k = 0; k < depth.count; k += kPackLines) {
        for (int64_t p = 0; p < count; ++p) {
          CopyWords(LinesInPlace(source, data, depth.first + k, columns.first + p * width_),
                    Min(kPackLines, depth.count - k) / kWordDepth,
                    Panel(panels, p)[k / kWordDepth]);
        }
      }
    });
    return count;
  }

  template <typename From>
  HLOJIT_INLINE void CopyWords(Lines<const From> lines, int64_t words, Element* to) const {
    const int64_t width = width_;
    for (int64_t word = 0; word < words; ++word) {
      const From* from = lines[word * kWordDepth];
      for (int64_t j = 0; j < width; j += Math::kLanes, to += Math::kLanes * kWordDepth) {
        Store(to, LoadWords<Math>(from + j, lines.stride));
        for (int line = 0; line < kWordDepth; ++line) {  // For the next round.
          __builtin_prefetch(from + j + (kPackLines + line) * lines.stride);
        }
      }
    }
  }

  int64_t width_;
  int64_t panel_bytes_;
  Element* staging_;
};

}  // namespace
}  // namespace hlojit::gemm
