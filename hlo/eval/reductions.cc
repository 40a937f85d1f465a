// The ops that apply a computation to elements, and topk.

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hlojit/hlo/analysis/reducers.h"
#include "hlojit/hlo/eval/arrays.h"
#include "hlojit/hlo/eval/elementwise.h"
#include "hlojit/hlo/eval/ops.h"
#include "hlojit/hlo/eval/pairwise_fold.h"

namespace hlojit::eval {
namespace {

using Elements = absl::InlinedVector<Element, 4>;

bool IsPlainSum(const Computation& reducer) {
  const std::optional<std::vector<Opcode>> ops = PlainOps(reducer);
  return ops && std::ranges::count(*ops, Opcode::kAdd) == std::ssize(*ops);
}

bool IsF32Sum(const Computation& reducer) {
  const auto is_f32 = [](const Instruction* op) { return op->type() == ElementType::kF32; };
  return IsPlainSum(reducer) && is_f32(reducer.root()) &&
         std::ranges::all_of(reducer.parameters(), is_f32);
}

// The results of a reduce or a reduce-window, made one element at a time.
class Folder {
 public:
  Folder(const Instruction& op, Operands operands, ElementFunction& reducer)
      : op_(op),
        inputs_(operands.first(operands.size() / 2)),
        initial_(operands.last(inputs_.size())),
        reducer_(reducer),
        sum_in_f64_(IsF32Sum(*op.callee())),
        block_(AddsFloats(*op.callee()) ? Fold::kBlock : INT64_MAX),
        results_(Literal(op.shape()).Leaves()) {}

  void Begin() {
    if (sum_in_f64_) {
      sum_ = AsF32(Get(initial_[0], 0));
    } else {
      fold_.emplace(ElementsAt(initial_, 0), Join{&reducer_}, block_);
    }
  }

  void Add(int64_t input_position) {
    if (sum_in_f64_) {
      sum_ += AsF32(Get(inputs_[0], input_position));
    } else {
      fold_->Add(ElementsAt(inputs_, input_position));
    }
  }

  // More may be added afterwards.
  void Store(int64_t result_position) {
    const Elements total =
        sum_in_f64_ ? Elements{Element::FromNumber(ElementType::kF32, sum_)} : fold_->Total();
    for (size_t i = 0; i < total.size(); ++i) Set(results_[i], result_position, total[i]);
  }

  const DimVector& result_dims() const { return results_[0].shape().dims(); }
  Literal Results() const { return Literal::FromLeaves(op_.shape(), results_); }

 private:
  struct Join {
    Elements operator()(Elements earlier, const Elements& later) const {
      earlier.insert(earlier.end(), later.begin(), later.end());
      const absl::Span<const Element> total = (*reducer)(earlier);
      return {total.begin(), total.end()};
    }
    ElementFunction* reducer;
  };
  using Fold = PairwiseFold<Elements, Join>;

  static double AsF32(Element x) { return static_cast<double>(x.To(ElementType::kF32).Number()); }

  static Elements ElementsAt(Operands arrays, int64_t position) {
    Elements elements;
    for (const Literal& array : arrays) elements.push_back(Get(array, position));
    return elements;
  }

  const Instruction& op_;
  const Operands inputs_;
  const Operands initial_;
  ElementFunction& reducer_;
  // A sum may take any order, and the wider total is close to that of every good order.
  const bool sum_in_f64_;
  const int64_t block_;
  double sum_ = 0;
  std::optional<Fold> fold_;
  std::vector<Literal> results_;
};

// A window that slides along one dimension, and always reaches the same end of it. Each result is
// then its neighbour and a few more terms, where starting afresh would take quadratic time.
std::optional<Literal> RunningTotals(const Instruction& op, const Shape& input, Folder& folder) {
  const Window& window = op.attrs<WindowAttrs>().window;
  const auto slides = [](const WindowDim& w) { return w != WindowDim{}; };
  if (std::ranges::count_if(window, slides) != 1) return std::nullopt;
  const int64_t d = std::ranges::find_if(window, slides) - window.begin();
  const WindowDim& w = window[d];
  const Shape result = input.WithDims(folder.result_dims());
  const int64_t length = input.dim(d);
  const int64_t places = result.dim(d);
  const bool from_start = (places - 1) * w.stride <= w.pad_low;
  // Going backwards changes the order of the terms.
  const bool to_end = w.size - w.pad_low >= length && IsPlainSum(*op.callee());
  if (w.base_dilation > 1 || w.window_dilation > 1 || !(from_start || to_end)) return std::nullopt;

  const DimVector others = OtherDims(input.rank(), {d});
  const std::vector<int64_t> input_lines = PositionsAlong(input, others);
  const std::vector<int64_t> result_lines = PositionsAlong(result, others);
  const int64_t stride = RowMajorStrides(input.dims())[d];
  for (size_t line = 0; line < input_lines.size(); ++line) {
    folder.Begin();
    for (int64_t step = 0, taken = 0; step < places; ++step) {
      const int64_t place = from_start ? step : places - 1 - step;
      const int64_t first = place * w.stride - w.pad_low;
      for (; taken < std::min(from_start ? first + w.size : length - first, length); ++taken) {
        folder.Add(input_lines[line] + (from_start ? taken : length - 1 - taken) * stride);
      }
      folder.Store(result_lines[line] + place * stride);
    }
  }
  return folder.Results();
}

// The merges of the JIT's sort, so that the two agree even on a comparator that is no order.
void MergeSort(std::vector<int64_t>& items, absl::FunctionRef<bool(int64_t, int64_t)> precedes) {
  const int64_t count = std::ssize(items);
  std::vector<int64_t> merged(count);
  for (int64_t run = 1; run < count; run *= 2) {
    const auto at = [&](int64_t i) { return items.begin() + std::min(i, count); };
    for (int64_t i = 0; i < count; i += 2 * run) {
      std::merge(at(i), at(i + run), at(i + run), at(i + 2 * run), merged.begin() + i, precedes);
    }
    items.swap(merged);
  }
}

// Calls visit(positions) for each line of `shape` along `dim`, in row-major order.
void ForEachLine(const Shape& shape, int64_t dim, const auto& visit) {
  if (shape.element_count() == 0) return;
  const std::vector<int64_t> steps = PositionsAlong(shape, {dim});
  std::vector<int64_t> line(steps.size());
  for (int64_t first : PositionsAlong(shape, OtherDims(shape.rank(), {dim}))) {
    std::ranges::transform(steps, line.begin(), [&](int64_t step) { return first + step; });
    visit(line);
  }
}

}  // namespace

Literal Reduce(const Instruction& op, Operands operands, ElementFunction& reducer) {
  const Shape& shape = operands[0].shape();
  const DimVector kept = OtherDims(shape.rank(), op.attrs<DimsAttrs>().dims);
  const std::vector<int64_t> terms = PositionsAlong(shape, OtherDims(shape.rank(), kept));
  Folder folder(op, operands, reducer);
  int64_t position = 0;
  for (int64_t first : PositionsAlong(shape, kept)) {
    folder.Begin();
    for (int64_t term : terms) folder.Add(first + term);
    folder.Store(position++);
  }
  return folder.Results();
}

Literal ReduceWindow(const Instruction& op, Operands operands, ElementFunction& reducer) {
  const Window& window = op.attrs<WindowAttrs>().window;
  const DimVector& dims = operands[0].shape().dims();
  DimVector taps;
  for (const WindowDim& w : window) taps.push_back(w.size);
  DimVector from(dims.size());
  Folder folder(op, operands, reducer);
  if (const auto totals = RunningTotals(op, operands[0].shape(), folder)) return *totals;
  ForEachIndex(folder.result_dims(), [&](DimSpan place, int64_t position) {
    folder.Begin();
    ForEachIndex(taps, [&](DimSpan tap, int64_t) {
      for (size_t d = 0; d < dims.size(); ++d) {
        const std::optional<int64_t> at = TapIndex(window[d], place[d], tap[d], dims[d]);
        if (!at) return;
        from[d] = *at;
      }
      folder.Add(PositionOf(from, dims));
    });
    folder.Store(position);
  });
  return folder.Results();
}

Literal Scatter(const Instruction& op, Operands operands, ElementFunction& combiner) {
  const size_t count = operands.size() / 2;
  const Operands updates = operands.last(count);
  const Shape& shape = operands[0].shape();
  // Where float types mix, f64 holds both the old values and the combined ones.
  const std::vector<Shape> combined = op.callee()->root()->shape().Leaves();
  std::vector<Literal> results;
  for (size_t i = 0; i < count; ++i) {
    const ElementType type = operands[i].shape().type();
    results.push_back(
        Converted(operands[i], type == combined[i].type() ? type : ElementType::kF64));
  }
  WindowLocator locator(op.attrs<ScatterAttrs>().windows, shape, operands[count],
                        updates[0].shape());
  DimVector start;
  DimVector to;
  std::vector<Element> arguments(2 * count);
  ForEachIndex(updates[0].shape().dims(), [&](DimSpan index, int64_t position) {
    locator.Locate(index, start, to);
    for (int64_t d = 0; d < shape.rank(); ++d) {
      if (start[d] < 0 || start[d] + locator.sizes()[d] > shape.dim(d)) return;
      to[d] += start[d];
    }
    const int64_t target = PositionOf(to, shape.dims());
    for (size_t i = 0; i < count; ++i) {
      arguments[i] = Get(results[i], target);
      arguments[count + i] = Get(updates[i], position);
    }
    const absl::Span<const Element> values = combiner(arguments);
    for (size_t i = 0; i < count; ++i) Set(results[i], target, values[i]);
  });
  const std::vector<Shape> declared = op.shape().Leaves();
  for (size_t i = 0; i < count; ++i) results[i] = Converted(results[i], declared[i].type());
  return Literal::FromLeaves(op.shape(), results);
}

Literal Sort(const Instruction& op, Operands operands, ElementFunction& less) {
  std::vector<Literal> results = Literal(op.shape()).Leaves();
  std::vector<Element> arguments(2 * operands.size());
  const auto precedes = [&](int64_t a, int64_t b) {
    for (size_t i = 0; i < operands.size(); ++i) {
      arguments[2 * i] = Get(operands[i], a);
      arguments[2 * i + 1] = Get(operands[i], b);
    }
    return less(arguments)[0].bits != 0 && less.status().ok();
  };
  std::vector<int64_t> sorted;
  ForEachLine(operands[0].shape(), op.attrs<SortAttrs>().dims[0], [&](DimSpan line) {
    sorted.assign(line.begin(), line.end());
    MergeSort(sorted, precedes);
    for (size_t i = 0; i < operands.size(); ++i) {
      for (size_t k = 0; k < line.size(); ++k) {
        Set(results[i], line[k], Get(operands[i], sorted[k]));
      }
    }
  });
  return Literal::FromLeaves(op.shape(), results);
}

Literal TopK(const Instruction& op, const Literal& x) {
  const auto& attrs = op.attrs<TopKAttrs>();
  std::vector<Literal> results = Literal(op.shape()).Leaves();
  std::vector<int64_t> sorted;
  int64_t position = 0;
  ForEachLine(x.shape(), x.shape().rank() - 1, [&](DimSpan line) {
    sorted.assign(line.begin(), line.end());
    MergeSort(sorted, [&](int64_t a, int64_t b) {
      const std::strong_ordering order = TotalOrder(Get(x, a), Get(x, b));
      return attrs.largest ? order > 0 : order < 0;
    });
    for (int64_t k = 0; k < attrs.k; ++k, ++position) {
      Set(results[0], position, Get(x, sorted[k]));
      results[1].SetBits(position, sorted[k] - line[0]);
    }
  });
  return Literal::FromLeaves(op.shape(), results);
}

}  // namespace hlojit::eval
