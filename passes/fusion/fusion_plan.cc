// Decides, for each value, whether it goes to memory or is computed inside the loops that use it.
//
//   e = exponential(x)             f32[256,1024]
//   total = reduce(e)              f32[256]
//   y = divide(e, broadcast(total))
//
// We go backwards, from users to operands. y is the result, so it starts a fusion, with loops over
// (i, j). That fusion "demands" e at (i, j) and, through the broadcast, total at (i). Computing
// total there takes each of its elements once, so total is inlined, and demands e at (i, k) for
// each k. Now e has two demands, and inlining would take each exponential twice. So e is stored,
// and starts a fusion of its own.
//
// Fusions that demand a value at the same point can merge into one with several results. That must
// not make a cycle, so each fusion has a depth: the longest chain of stored values between it and
// the root. Fusions of one depth cannot depend on each other, and only those merge.
#include "hlojit/passes/fusion/fusion_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/analysis/sum_order.h"
#include "hlojit/hlo/analysis/sweep.h"
#include "hlojit/hlo/analysis/value_facts.h"
#include "hlojit/passes/fusion/update_hazards.h"

namespace hlojit {
namespace {

using enum Opcode;

// Tap loops have this bit in Dependence::loops; a domain's dimensions have the low ones.
constexpr uint64_t kTapLoop = uint64_t{1} << 63;
// Where the last of several tap loops is short, it has the first of these, and the others the
// second.
constexpr uint64_t kShortTapRow = uint64_t{1} << 62;
constexpr uint64_t kAcrossTapRows = uint64_t{1} << 61;

int64_t UnrolledTaps(const Instruction& op) {
  const int64_t taps = IsAccumulation(op) ? Product(TapDims(op)) : 1;
  return taps <= kMaxUnrolledTaps ? taps : 1;
}

// The same constant everywhere.
bool IsUniform(const Instruction& op) {
  return IsView(op) && (op.is(kConstant) || (op.is(kBroadcast) && op.operand(0)->is(kConstant)));
}

bool IsRowReduction(const Instruction& op) {
  return op.is(kReduce) &&
         std::ranges::count(op.attrs<DimsAttrs>().dims, op.operand(0)->shape().rank() - 1) > 0;
}

// Sweeps other than maps store in an order of their own, so they can only be roots. Interleaving is
// cheap only as a store, while choosing between two long pieces costs one select.
bool CanBeReadAtAnyPoint(const Instruction& op) {
  const bool is_map = SweepKindOf(op) == SweepKind::kMap;
  if (!op.is(kConcatenate) || Product(op.dims()) <= kSmallArray) return is_map;
  return !is_map && op.operand_count() <= 2;
}

// Whether reading a concatenate at `point` needs no choice at run time, as when a gather takes
// each component of its indices in turn.
bool NamesOnePiece(const Instruction& op, const Point& point) {
  if (!op.is(kConcatenate)) return false;
  const int64_t d = op.attrs<DimsAttrs>().dims[0];
  return op.shape().dim(d) == op.operand_count() && point[d].is_constant();
}

bool MovesLastDimension(const Instruction& op) {
  return op.is(kTranspose) && op.attrs<DimsAttrs>().dims.back() != op.shape().rank() - 1;
}

// An elementwise `op` may use statistics of its own columns, as a softmax along another dimension
// than the last does. If the loop along that dimension is the innermost, the statistics of a strip
// of columns can be computed just ahead of it, and the strip is still in the cache afterwards.
std::optional<int64_t> NormalizedDim(Instruction& op) {
  if (!op.has(kElementwise) || op.shape().rank() < 2) return std::nullopt;
  const DimSpan dims = op.dims();
  for (Instruction* leaf : ElementwiseLeaves({&op})) {
    if (!leaf->is(kBroadcast)) continue;
    const DimVector repeated = OtherDims(std::ssize(dims), leaf->attrs<DimsAttrs>().dims);
    if (repeated.size() != 1 || dims[repeated[0]] > kFusionLimits.max_strip_rows ||
        Product(dims.subspan(repeated[0] + 1)) < kFusionLimits.min_strip_columns) {
      continue;
    }
    const auto reduces_columns = [&](const Instruction* source) {
      return source->is(kReduce) && source->operand(0)->dims() == op.dims() &&
             source->attrs<DimsAttrs>().dims == repeated;
    };
    if (std::ranges::any_of(ElementwiseLeaves(leaf->operands()), reduces_columns)) {
      return repeated[0];
    }
  }
  return std::nullopt;
}

// `user` is no fusion's member, and is itself in memory for `own_reason`.
absl::string_view WhyOperandsAreStored(const Instruction& user, absl::string_view own_reason) {
  if (user.is(kOptBarrier)) return "an opt-barrier takes it";
  if (user.is(kWhile) || user.is(kConditional)) return "a loop or a branch takes it";
  if (user.is(kTuple) || IsAlias(user)) return own_reason;
  return "a library routine or a sort reads it";
}

class Planner {
 public:
  explicit Planner(const Computation& computation)
      : facts_(FindValueFacts(computation)), requirements_(computation.id_limit()) {
    const std::vector<Instruction*> order = computation.PostOrder();
    Store(*computation.root(), 0, "it is a result");
    for (size_t i = order.size(); i-- > 0;) Decide(*order[i]);
  }

  FusionPlan TakePlan() {
    std::erase_if(fusions_, [](const Fusion& fusion) { return fusion.outputs.empty(); });
    FusionPlan plan{
        {std::make_move_iterator(fusions_.begin()), std::make_move_iterator(fusions_.end())}};
    for (const Requirements& own : requirements_) plan.why_stored.push_back(own.why_stored);
    return plan;
  }

 private:
  struct Fusion : PlannedFusion {
    int depth = 0;
    int merged_into = -1;
    DimVector domain;
    bool can_merge = false;
    bool is_scalar = false;       // Its loops cannot be vectorized.
    bool goes_by_strips = false;  // Its innermost loop runs down a strip of columns.
    Point destination;            // Of an update in place.
  };

  struct Demand {
    int fusion;
    Point point;
    int64_t copies = 1;  // That the unrolled taps around it make of its code.
  };

  // What the users that have been decided ask of a value.
  struct Requirements {
    bool is_stored = false;  // One of them cannot compute it, and reads it from memory.
    absl::string_view why_stored;
    int reader_depth = 0;  // Of the deepest user that reads it from memory.
    std::vector<Demand> demands;
  };

  const ValueFacts& facts(const Instruction& op) const { return facts_[op.id()]; }
  Requirements& requirements(const Instruction& op) { return requirements_[op.id()]; }

  void Decide(Instruction& op) {
    Requirements& own = requirements(op);
    std::vector<Demand> demands = Distinct(std::move(own.demands));
    const absl::string_view obstacle = IsGenerated(op)
                                           ? WhyNotInline(op, demands)
                                           : "its users take it from a tuple, or as another type";
    if (!own.is_stored) own.why_stored = obstacle;
    if (obstacle.empty()) {
      for (const Demand& demand : demands) Inline(op, demand);
      demands.clear();
      if (!own.is_stored) return;
    }
    int depth = own.reader_depth;
    for (const Demand& demand : demands) depth = std::max(depth, fusions_[demand.fusion].depth);
    // As if each side effect fed the next, so that no fusion makes one wait for a later one.
    if (op.HasSideEffect()) effect_depth_ = depth = std::max(depth, effect_depth_ + 1);
    if (!IsGenerated(op) || op.is(kReshape) || op.is(kConstant)) {
      for (const Instruction* operand : op.operands()) {
        Store(*operand, depth + (IsAlias(op) ? 0 : 1), WhyOperandsAreStored(op, own.why_stored));
      }
    } else if (depth > own.reader_depth && JoinAsOutput(op, demands, depth)) {
      return;
    } else {
      StartFusion(op, depth + 1);
    }
    MergeSiblings(op, demands);
  }

  // Empty if each fusion that demands `op` should compute it for itself.
  absl::string_view WhyNotInline(const Instruction& op, const std::vector<Demand>& demands) {
    const Requirements& required = requirements(op);
    if (op.shape().is_tuple()) return required.is_stored ? required.why_stored : "";
    if (op.is(kIota) || IsUniform(op)) return "";
    const auto is_full = [&](const Demand& d) {
      return fusions_[d.fusion].members.size() >= kFusionLimits.max_members;
    };
    const auto names_piece = [&](const Demand& d) { return NamesOnePiece(op, d.point); };
    const bool is_taken_apart = !required.is_stored && std::ranges::all_of(demands, names_piece);
    if (!CanBeReadAtAnyPoint(op) && !is_taken_apart) {
      return "it has to be written in an order of its own";
    }
    if (ReadsLittleOfOverwritten(op, demands)) {
      return "it is read from an array that is then updated in place";
    }
    if (std::ranges::any_of(demands, is_full)) return "its user's fusion is full";

    double evaluations = 0;
    for (const Demand& demand : demands) evaluations += DependenceOf(demand.point).executions;
    const auto size = static_cast<double>(Product(op.dims()));
    if (MovesLastDimension(op) && size > kSmallArray &&
        evaluations >= kFusionLimits.min_transpose_reuse * size) {
      return "its elements are read many times, and faster in this order";
    }
    if (IsView(op)) return "";
    if (required.is_stored) return required.why_stored;
    if (is_taken_apart && op.is(kConcatenate) && size > kSmallArray) return "";
    if (WouldBeStoredWhole(op, demands)) return "";

    const ValueFacts& own = facts(op);
    const bool repeats = evaluations > kFusionLimits.max_recomputation * size;
    if (own.is_cheap && demands.size() <= kFusionLimits.max_cheap_copies) {
      const bool under_broadcast =
          evaluations > static_cast<double>(demands.size() * Product(op.dims()));
      if (!repeats || (under_broadcast ? own.ops <= 1 : own.full_inputs <= 1)) return "";
    }
    if (demands.size() != 1) return "each of its uses would compute it again";
    if (repeats) return "its user would compute each element many times";
    return WhyLoopsDoNotSuit(IsSolePick(op) ? *op.operand(0) : op, demands[0]);
  }

  // Taking such a slice at once lets the array be overwritten without a copy of all of it. Only
  // the update itself may wait, if it reads nothing that it has written.
  bool ReadsLittleOfOverwritten(const Instruction& op, const std::vector<Demand>& demands) {
    if (!TakesSmallPart(op) || !facts(*op.operand(0)).is_overwritten) return false;
    return std::ranges::any_of(demands, [&](const Demand& demand) {
      const Fusion& fusion = fusions_[demand.fusion];
      const Instruction& root = *fusion.outputs[0];
      return SweepKindOf(root) != SweepKind::kUpdate || root.operand(0) != op.operand(0) ||
             !IsOwnElement(SweepsOf(root)[0], fusion.destination,
                           ReadsOf(pool_, op, demand.point)[0]);
    });
  }

  // Whether `op` is an expansion that each user can afford to compute for itself. If all of them
  // go through it row by row, it is better stored: a kernel then keeps one block of rows at a time.
  bool WouldBeStoredWhole(const Instruction& op, const std::vector<Demand>& demands) {
    if (!facts(op).is_expansion || demands.size() > kFusionLimits.max_cheap_copies) return false;
    const double most = kFusionLimits.max_recomputation * static_cast<double>(Product(op.dims()));
    const auto is_affordable = [&](const Demand& d) {
      return DependenceOf(d.point).executions <= most && !fusions_[d.fusion].is_scalar &&
             d.copies * UnrolledTaps(op) <= kFusionLimits.max_unrolled_copies;
    };
    const auto is_by_rows = [](const Demand& d) { return d.point[0].dependence().loops <= 1; };
    return std::ranges::all_of(demands, is_affordable) && !std::ranges::all_of(demands, is_by_rows);
  }

  // Empty if the loops around a demand, which repeats no element, are good ones for `op` as well.
  absl::string_view WhyLoopsDoNotSuit(const Instruction& op, const Demand& demand) {
    const bool is_long = IsAccumulation(op) && Product(TapDims(op)) > kMaxUnrolledTaps;
    const Dependence dependence = DependenceOf(demand.point);
    if (demand.copies * UnrolledTaps(op) > kFusionLimits.max_unrolled_copies) {
      return "unrolling its user would multiply its code";
    }
    if (fusions_[demand.fusion].is_scalar && Product(ResultDims(op)) > kSmallArray) {
      return "its user's loops cannot be vectorized";
    }
    if ((dependence.loops & (kShortTapRow | kAcrossTapRows)) == kAcrossTapRows) {
      return "its user's rows are too short";
    }
    if ((dependence.loops & kTapLoop) != 0) {
      return is_long ? "it would be a long reduction inside another" : "";
    }
    DimVector domain = fusions_[demand.fusion].domain;
    domain.erase(std::remove(domain.begin(), domain.end(), 1), domain.end());
    if (std::bit_width(dependence.loops) == domain.size()) {
      return is_long && dependence.on_data ? "it would be a long reduction at gathered places" : "";
    }
    if (Product(domain) <= kSmallArray) {
      return is_long ? "it would be a long reduction in straight-line code" : "";
    }

    // It would be computed ahead of a loop. That is done once only if the loop is the innermost.
    if (dependence.loops == 0 || std::bit_width(dependence.loops) + 1 < domain.size()) {
      return "it is the same for many of its user's rows";
    }
    if (fusions_[demand.fusion].goes_by_strips) return "";
    // Very short rows are unrolled, which makes as many copies of the user's code.
    const bool may_unroll = !is_long && facts(*fusions_[demand.fusion].outputs[0]).chain <=
                                            kFusionLimits.max_unrolled_chain;
    const bool suits_rows =
        domain.back() <= kShortAxis ? may_unroll : domain.back() >= kFusionLimits.long_row;
    if (!suits_rows) return "its user's rows are too short";
    const bool crosses_rows =
        domain.back() > kShortAxis && IsAccumulation(op) && !IsRowReduction(op);
    return crosses_rows ? "it does not reduce along its user's rows" : "";
  }

  // Makes `op` one more output of its deepest users, if they all want it at their own point.
  bool JoinAsOutput(Instruction& op, const std::vector<Demand>& demands, int depth) {
    if (!op.has(kElementwise) && !op.is(kBitcastConvert)) return false;
    std::vector<int> deepest;
    for (const Demand& demand : demands) {
      if (fusions_[demand.fusion].depth != depth) continue;
      if (!IsInStep(op, demand)) return false;
      deepest.push_back(demand.fusion);
    }
    if (!Merge(deepest)) return false;
    if (requirements(op).is_stored || deepest.size() < demands.size()) {
      fusions_[deepest[0]].outputs.push_back(&op);
    }
    Inline(op, {deepest[0], Identity(op.dims())});
    return true;
  }

  // Fusions that read an array at the same points can read it once, and may then overwrite it.
  void MergeSiblings(const Instruction& op, const std::vector<Demand>& demands) {
    if (demands.size() < 2 || Product(op.dims()) <= kSmallArray) return;
    absl::flat_hash_map<std::tuple<int, DimVector, Point>, int> first_alike;
    for (const Demand& demand : demands) {
      const Fusion& fusion = fusions_[demand.fusion];
      if (!fusion.can_merge || op.dims().size() != fusion.domain.size() ||
          Product(op.dims()) < Product(fusion.domain) ||
          std::ranges::any_of(fusion.members, [](auto* m) { return IsAccumulation(*m); })) {
        continue;
      }
      const auto first =
          first_alike.try_emplace({fusion.depth, fusion.domain, demand.point}, demand.fusion).first;
      const int sibling = Survivor(first->second);
      if (sibling != demand.fusion) Merge({sibling, demand.fusion});
    }
  }

  // Whether the fusion wants `op` at the very point that it is computing.
  bool IsInStep(const Instruction& op, const Demand& demand) {
    const Fusion& fusion = fusions_[demand.fusion];
    return fusion.can_merge && fusion.domain == op.dims() && demand.point == Identity(op.dims());
  }

  // Into the first, unless that would be too large.
  bool Merge(absl::Span<const int> ids) {
    size_t members = 0;
    for (int id : ids) members += fusions_[id].members.size();
    if (members >= kFusionLimits.max_members) return false;
    Fusion& merged = fusions_[ids[0]];
    for (int other : ids.subspan(1)) {
      const Fusion absorbed = std::exchange(fusions_[other], {.merged_into = ids[0]});
      merged.outputs.insert(merged.outputs.end(), absorbed.outputs.begin(), absorbed.outputs.end());
      merged.members.insert(merged.members.end(), absorbed.members.begin(), absorbed.members.end());
    }
    return true;
  }

  void StartFusion(Instruction& op, int depth) {
    const int id = static_cast<int>(fusions_.size());
    const std::vector<Sweep> sweeps = SweepsOf(op);
    Fusion& fusion = fusions_.emplace_back();
    fusion.outputs = {&op};
    fusion.depth = depth;
    fusion.domain = sweeps[0].domain;
    const std::optional<int64_t> strip_dim = NormalizedDim(op);
    fusion.goes_by_strips = strip_dim.has_value();
    if (const std::optional<int64_t> d = strip_dim ? strip_dim : StackDim(op)) {
      std::rotate(fusion.domain.begin() + *d, fusion.domain.begin() + *d + 1, fusion.domain.end());
      Point point = NewLoops(fusion.domain);
      std::rotate(point.begin() + *d, point.end() - 1, point.end());
      Inline(op, {id, point});
    } else if (sweeps[0].kind == SweepKind::kMap) {
      fusion.can_merge = op.shape().is_array();
      Inline(op, {id, Identity(fusion.domain)});
    } else {
      fusion.members = {&op};
      fusion.is_scalar = op.is(kScatter) && !ScatterVectorDim(op);
      DemandSweepInputs(op, sweeps, id);
    }
  }

  void DemandSweepInputs(const Instruction& op, const std::vector<Sweep>& sweeps, int id) {
    const InstructionSpan targets = op.operands().first(InPlaceOperands(op));
    for (const Instruction* target : targets)
      Store(*target, fusions_[id].depth, "it is updated in place");
    // Values that need what the update overwrites are finished before its first write.
    if (std::ranges::any_of(targets, [&](auto* target) { return facts(*target).readers > 1; }) &&
        MayReadWhatItWrote(op)) {
      for (const Instruction* operand : op.operands().subspan(targets.size())) {
        if (IsUniform(*operand)) {
          requirements(*operand).demands.push_back({id, Identity(operand->dims())});
        } else {
          Store(*operand, fusions_[id].depth, "it may read the array that it updates");
        }
      }
      return;
    }
    for (const Sweep& sweep : sweeps) {
      const Point point = NewLoops(sweep.domain);
      const Point tap = sweep.kind == SweepKind::kPrefix ? NewTapLoops(op, point) : Point();
      SweepStep step = StepAt(pool_, sweep, point, tap);
      fusions_[id].destination = std::move(step.destination);
      AddDemands(id, std::move(step.reads));
    }
    if (IsAccumulation(op)) DemandInitialValues(op, id);
  }

  void Inline(Instruction& op, const Demand& demand) {
    std::vector<Instruction*>& members = fusions_[demand.fusion].members;
    if (members.empty() || members.back() != &op) members.push_back(&op);
    const Point tap = IsAccumulation(op) ? NewTapLoops(op, demand.point) : Point();
    AddDemands(demand.fusion, ReadsOf(pool_, op, demand.point, tap),
               demand.copies * UnrolledTaps(op));
    if (!op.callees().empty()) DemandInitialValues(op, demand.fusion);
  }

  void DemandInitialValues(const Instruction& reduction, int fusion) {
    for (const Instruction* init : reduction.operands().subspan(reduction.operand_count() / 2)) {
      requirements(*init).demands.push_back({fusion});
    }
  }

  void AddDemands(int fusion, std::vector<Read> reads, int64_t copies = 1) {
    for (Read& read : reads)
      requirements(*read.array).demands.push_back({fusion, std::move(read.point), copies});
  }

  void Store(const Instruction& op, int reader_depth, absl::string_view why) {
    if (!requirements(op).is_stored) requirements(op).why_stored = why;
    requirements(op).is_stored = true;
    requirements(op).reader_depth = std::max(requirements(op).reader_depth, reader_depth);
  }

  int Survivor(int fusion) const {
    while (fusions_[fusion].merged_into >= 0) fusion = fusions_[fusion].merged_into;
    return fusion;
  }

  std::vector<Demand> Distinct(std::vector<Demand> demands) {
    for (Demand& demand : demands) demand.fusion = Survivor(demand.fusion);
    if (demands.size() <= 1) return demands;
    absl::flat_hash_set<std::pair<int, Point>> seen;
    std::erase_if(demands,
                  [&](const Demand& d) { return !seen.emplace(d.fusion, d.point).second; });
    return demands;
  }

  Point NewLoops(DimSpan dims) {
    Point point;
    Dependence loop{.loops = 1};
    for (int64_t size : dims) {
      loop.executions *= static_cast<double>(size);
      point.push_back(pool_.Variable(size, loop));
      if (size > 1) loop.loops <<= 1;
    }
    return point;
  }

  // The same point for all domains of these dimensions, so that their fusions can merge.
  const Point& Identity(const DimVector& dims) {
    const auto [entry, is_new] = identities_.try_emplace(dims);
    if (is_new) entry->second = NewLoops(dims);
    return entry->second;
  }

  Point NewTapLoops(const Instruction& op, const Point& at) {
    Point tap;
    Dependence loop{.loops = kTapLoop, .executions = DependenceOf(at).executions};
    const DimVector taps = TapDims(op);
    for (int64_t size : taps) {
      if (op.is(kReduce) && taps.size() > 1 && taps.back() < kFusionLimits.long_row) {
        loop.loops = kTapLoop | (tap.size() + 1 == taps.size() ? kShortTapRow : kAcrossTapRows);
      }
      loop.executions *= static_cast<double>(size);
      tap.push_back(pool_.Variable(size, loop));
    }
    return tap;
  }

  IndexPool pool_;
  absl::flat_hash_map<DimVector, Point> identities_;
  const std::vector<ValueFacts> facts_;
  std::vector<Requirements> requirements_;
  std::vector<Fusion> fusions_;
  int effect_depth_ = 0;
};

}  // namespace

FusionPlan PlanFusions(const Computation& computation) { return Planner(computation).TakePlan(); }

}  // namespace hlojit
