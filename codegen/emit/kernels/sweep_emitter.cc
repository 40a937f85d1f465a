// Emits the loops that planning chose for a sweep, and the stores inside them. For 256 rows of 1000
// elements, in vectors of 32:
//
//   for i in begin..end:                      this call's share of the parallel loop
//     for j in 0, 32, ..., 992:
//       j = min(j, 968)                       the last vector moves back, to end with the row
//       y[i, j : j + 32] = the root at (i, j + lane)
//
// The ValueEmitter gives the root's elements.
#include "hlojit/codegen/emit/kernels/sweep_emitter.h"

#include <numeric>

#include "hlojit/codegen/emit/kernels/prefix_emitter.h"
#include "hlojit/codegen/emit/kernels/totals.h"
#include "hlojit/codegen/emit/kernels/value_emitter.h"

namespace hlojit {
namespace {

class SweepEmitter {
 public:
  SweepEmitter(llvm::IRBuilder<>& builder, const Target& target, const Sweep& sweep,
               const LoopNest& nest, const SweepArguments& arguments)
      : b_(builder),
        sweep_(sweep),
        nest_(nest),
        arguments_(arguments),
        e_(builder, target, arguments.operands, nest.register_lanes),
        results_(sweep.root->shape().Leaves()) {}

  void Run() {
    e_.batch().is_active = !nest_.loops.empty() && nest_.loops.back().batch > 1;
    EmitLoop(0, {{Point(sweep_.domain.size())}});
    e_.scopes().Innermost();
  }

 private:
  // One of the unrolled copies of the innermost body.
  struct Copy {
    Point point;
    std::optional<MemoryEmitter::TileCopy> tile;
  };

  // A last, partial step moves back until it ends with the loop, and so repeats some elements: one
  // copy of the body, and no masks, which are slow or missing on most processors. Only a sweep that
  // may not repeat an element, or whose vectors have to stay aligned, gets a second, narrower body.
  void EmitLoop(size_t level, const std::vector<Copy>& copies) {
    if (level == nest_.loops.size()) return EmitBody(copies);
    const NestLoop& loop = nest_.loops[level];
    const int64_t step = loop.step();
    if (loop.extent == step) return EmitStep(level, loop, 0, copies);

    Scopes& scopes = e_.scopes();
    const bool is_parallel =
        static_cast<int>(level) == nest_.parallel && arguments_.begin != nullptr;
    llvm::Value* begin = is_parallel ? arguments_.begin : b_.getInt64(0);
    llvm::Value* end = is_parallel ? arguments_.end : b_.getInt64(loop.extent);
    const int64_t rest = loop.extent % step;
    const bool repeats =
        rest > 0 && !loop.has_tail && !arguments_.is_in_place && sweep_.kind != SweepKind::kScatter;
    const int64_t alignment = std::gcd(loop.extent, step);
    llvm::Value* last = b_.getInt64(loop.extent - step);
    llvm::Value* limit =
        rest > 0 && !repeats ? scopes.Innermost().CreateSub(end, b_.getInt64(rest)) : end;
    scopes.Loop(begin, limit, step, {}, [&](llvm::Value* i, const Values&) {
      const auto emit_step = [&] {
        EmitStep(level, loop,
                 repeats ? scopes.Bind(b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, i, last),
                                       (loop.extent - step) / alignment + 1, alignment)
                         : scopes.Bind(i, loop.extent / step, step),
                 copies);
      };
      if (static_cast<int>(level) == nest_.row_filter && arguments_.begin != nullptr) {
        scopes.If(LandsInOwnRows(loop, i, copies[0].point), emit_step);
      } else {
        emit_step();
      }
      return Values();
    });
    if (rest == 0 || repeats) return;

    NestLoop tail = loop;
    (loop.batch > 1 ? tail.batch : loop.lanes > 1 ? tail.lanes : tail.unroll) = rest;
    tail.is_tile = false;
    scopes.If(scopes.Innermost().CreateICmpEQ(end, b_.getInt64(loop.extent)), [&] {
      // A variable, or its loads would be hoisted into calls that do not hold these rows.
      EmitStep(level, tail,
               scopes.Bind(b_.getInt64(loop.extent - rest), loop.extent / step + 1, step), copies);
    });
  }

  // An update that is out of range may pass this test, and is dropped by its own guards.
  llvm::Value* LandsInOwnRows(const NestLoop& loop, llvm::Value* i, Point point) {
    PlaceInLoop(e_.pool(), loop, sweep_.domain, e_.scopes().Bind(i, loop.extent), point);
    llvm::Value* row = e_.indices().Emit(StepAt(e_.pool(), sweep_, point).destination[0]).value;
    llvm::Value* row_class = e_.scopes().Innermost().CreateURem(row, b_.getInt64(kRowClasses));
    return b_.CreateICmpULT(b_.CreateSub(row_class, arguments_.begin),
                            b_.CreateSub(arguments_.end, arguments_.begin));
  }

  void EmitStep(size_t level, const NestLoop& loop, const Index& start,
                const std::vector<Copy>& outer) {
    std::vector<Copy> copies;
    for (Copy copy : outer) {
      for (int64_t i = 0; i < loop.unroll; ++i) {
        PlaceInLoop(e_.pool(), loop, sweep_.domain,
                    start + i * loop.lanes + e_.pool().Lane(loop.lanes * loop.batch), copy.point);
        if (loop.is_tile && !start.is_constant()) copy.tile = {start, i, loop.unroll};
        copies.push_back(copy);
      }
    }
    EmitLoop(level + 1, copies);
  }

  void EmitBody(const std::vector<Copy>& copies) {
    if (sweep_.kind == SweepKind::kPrefix) {
      return EmitPrefix(
          e_, *sweep_.root, copies[0].point,
          [&](const Point& point, const Values& totals) { Store({point}, {totals}); });
    }
    // Every load comes before the first store, which may overwrite an operand.
    std::vector<Point> destinations;
    std::vector<Values> values;
    for (const Copy& copy : copies) {
      e_.memory().set_tile_copy(copy.tile);
      const SweepStep step = StepAt(e_.pool(), sweep_, copy.point);
      const Values elements = e_.EmitReads(absl::MakeSpan(step.reads).subspan(0, results_.size()),
                                           DependenceOf(copy.point).lanes);
      if (sweep_.kind == SweepKind::kScatter) {
        e_.scopes().If(e_.indices().Holds(step.guards).value, [&] { CombineInto(step, elements); });
      } else {
        destinations.push_back(step.destination);
        values.push_back(elements);
      }
    }
    if (!values.empty()) Store(destinations, values);
  }

  void CombineInto(const SweepStep& step, const Values& updates) {
    Values before;
    for (size_t i = 0; i < results_.size(); ++i) {
      llvm::Value* stored = e_.memory().LoadCurrent(Result(i), step.destination);
      before.push_back(e_.elements().FromMemory(results_[i].type(), stored));
    }
    Store({step.destination}, {EmitCombine(e_, *sweep_.root->callee(), before, updates)});
  }

  // values[i] has an element of each result, for points[i].
  void Store(absl::Span<const Point> points, const std::vector<Values>& values) {
    for (size_t i = 0; i < results_.size(); ++i) {
      Values stored;
      e_.scopes().Innermost();
      for (const Values& copy : values) {
        stored.push_back(e_.elements().ToMemory(results_[i].type(), copy[i]));
      }
      e_.memory().Store(Result(i), points, stored);
    }
  }

  Array Result(size_t i) {
    return {arguments_.results[i], e_.elements().MemoryType(results_[i].type()),
            results_[i].dims()};
  }

  llvm::IRBuilder<>& b_;
  const Sweep& sweep_;
  const LoopNest& nest_;
  const SweepArguments& arguments_;
  ValueEmitter e_;
  const std::vector<Shape> results_;
};

}  // namespace

void EmitSweep(llvm::IRBuilder<>& builder, const Target& target, const Sweep& sweep,
               const LoopNest& nest, const SweepArguments& arguments) {
  SweepEmitter(builder, target, sweep, nest, arguments).Run();
}

}  // namespace hlojit
