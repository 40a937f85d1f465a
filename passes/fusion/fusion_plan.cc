#include "hlojit/passes/fusion/fusion_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/passes/fusion/fusion.h"
#include "hlojit/passes/fusion/library_ops.h"
#include "hlojit/passes/fusion/sweep.h"

// Users are decided before their operands. By the time that an instruction's turn comes, it is
// known which fusions demand it and at which symbolic points, and so how often inlining would
// compute each element.
//
// A fusion's depth is the longest chain of memory hand-overs between it and the root. Fusions of
// one depth cannot depend on each other, so merging them never makes a cycle.

namespace hlojit {
namespace {

using enum Opcode;

// Bounds the emitter's recursion, and LLVM's more than linear time on a long block.
constexpr size_t kMaxMembers = 600;
// An expression of so few ops costs less to compute again than to store and load.
constexpr int kCheapOps = 4;
constexpr size_t kMaxCheapCopies = 6;
// An accumulation of so few taps is unrolled, and is then much like an elementwise op.
constexpr int64_t kFewTaps = 16;
// In shorter rows, computing a row's statistics one at a time outweighs the row itself.
constexpr int64_t kLongRow = 128;
// Tap loops have this bit in Dependence::loops; a domain's dimensions have the low ones.
constexpr uint64_t kTapLoop = uint64_t{1} << 63;

bool IsView(const Instruction& op) {
  if (op.is(kConstant)) return op.shape().is_array() && Product(op.dims()) <= kSmallArray;
  return op.is(kIota) || op.is(kBroadcast) || op.is(kReshape) || op.is(kTranspose) ||
         op.is(kSlice) || op.is(kReverse) || op.is(kDynamicSlice);
}

// A variadic reduction whose only use picks one result is fused as a single op with that pick.
bool IsSolePick(const Instruction& op) {
  if (!op.is(kGetTupleElement)) return false;
  const Instruction& source = *op.operand(0);
  return IsAccumulation(source) && !AsPrefix(source) && source.uses().size() == 1 &&
         source.parent().root() != &source;
}

bool IsGenerated(const Instruction& op) {
  if (op.shape().is_array() && (Product(op.dims()) == 0 || IsComplex(op.type()))) return false;
  if (op.is(kBitcastConvert)) return !IsAlias(op);
  return op.has(kElementwise) || op.has(kMovesData) || IsView(op) || IsSolePick(op) ||
         op.is(kScatter) || (IsAccumulation(op) && !IsLibraryCall(op));
}

const Instruction* SkipReshapes(const Instruction* value) {
  while (value->is(kReshape)) value = value->operand(0);
  return value;
}

// Whether the user would like to write over the operand.
bool Overwrites(const Use& use) {
  if (use.index < InPlaceOperands(*use.user)) return true;
  const auto is_control_flow = [](const Use& u) {
    return u.user->is(kWhile) || u.user->is(kConditional);
  };
  return is_control_flow(use) ||
         (use.user->is(kTuple) && std::ranges::any_of(use.user->uses(), is_control_flow));
}

class Planner {
 public:
  explicit Planner(const Computation& computation) : facts_(computation.id_limit()) {
    const std::vector<Instruction*> order = computation.PostOrder();
    for (const Instruction* op : order) Survey(*op);
    facts(*computation.root()).is_stored = true;
    for (size_t i = order.size(); i-- > 0;) Decide(*order[i]);
  }

  std::vector<PlannedFusion> TakeFusions() {
    std::erase_if(fusions_, [](const Fusion& fusion) { return fusion.outputs.empty(); });
    return {std::make_move_iterator(fusions_.begin()), std::make_move_iterator(fusions_.end())};
  }

 private:
  struct Fusion : PlannedFusion {
    int depth = 0;
    int merged_into = -1;
    DimVector domain;
    bool is_map = false;
    bool is_scalar = false;  // Its loops cannot be vectorized.
  };

  struct Demand {
    int fusion;
    Point point;
  };

  struct Facts {
    // Of the cheap expression that ends here: its ops, and its inputs as large as itself.
    int ops = 0;
    int full_inputs = 1;
    bool is_cheap = false;
    bool is_overwritten = false;
    int readers = 0;  // Counting through reshapes.

    bool is_stored = false;
    int reader_depth = 0;  // Of the deepest user that reads it from memory.
    std::vector<Demand> demands;
  };

  Facts& facts(const Instruction& op) { return facts_[op.id()]; }

  void Survey(const Instruction& op) {
    Facts& own = facts(op);
    Facts& memory = facts(*SkipReshapes(&op));
    for (const Use& use : op.uses()) {
      memory.is_overwritten |= Overwrites(use);
      memory.readers += use.user->is(kReshape) ? 0 : 1;
    }
    const bool narrows = op.is(kConvert) && BitWidth(op.type()) < BitWidth(op.operand(0)->type());
    const bool is_slow =
        op.has(kTranscendental) || op.is(kDivide) || op.is(kRemainder) || op.is(kSqrt);
    if (!IsView(op) && (!op.has(kElementwise) || is_slow || narrows)) return;
    int ops = IsView(op) ? 0 : 1;
    int full_inputs = 0;
    for (int i = 0; i < (IsView(op) ? std::min(op.operand_count(), 1) : op.operand_count()); ++i) {
      if (i > 0 && op.operand(i) == op.operand(i - 1)) continue;
      ops += facts(*op.operand(i)).ops;
      full_inputs += facts(*op.operand(i)).full_inputs;
    }
    if (op.is(kBroadcast) && Product(op.dims()) > Product(op.operand(0)->dims()))
      ops = full_inputs = 0;
    if (ops > kCheapOps) return;
    own.ops = ops;
    own.full_inputs = full_inputs;
    own.is_cheap = true;
  }

  void Decide(Instruction& op) {
    Facts& own = facts(op);
    std::vector<Demand> demands = Distinct(std::move(own.demands));
    if (IsGenerated(op) && ShouldInline(op, demands)) {
      for (const Demand& demand : demands) Inline(op, demand);
      demands.clear();
      if (!own.is_stored) return;
    }
    int depth = own.reader_depth;
    for (const Demand& demand : demands) depth = std::max(depth, fusions_[demand.fusion].depth);
    if (!IsGenerated(op) || op.is(kReshape) || op.is(kConstant)) {
      for (const Instruction* operand : op.operands())
        Store(*operand, depth + (IsAlias(op) ? 0 : 1));
    } else if (depth > own.reader_depth && JoinAsOutput(op, demands, depth)) {
      return;
    } else {
      StartFusion(op, depth + 1);
    }
    MergeSiblings(op, demands);
  }

  bool ShouldInline(const Instruction& op, const std::vector<Demand>& demands) {
    const Facts& own = facts(op);
    if (op.shape().is_tuple()) return !own.is_stored;
    if (SweepKindOf(op) != SweepKind::kMap && !(op.is(kConcatenate) && op.operand_count() <= 2))
      return false;
    if (op.operand_count() == 0) return true;
    if (ReadsLittleOfOverwritten(op)) return false;
    if (std::ranges::any_of(demands, [&](const Demand& d) { return IsFull(d.fusion); }))
      return false;
    if (IsView(op)) return true;
    if (own.is_stored) return false;
    if (op.is(kConcatenate) && Product(op.dims()) > kSmallArray &&
        SweepKindOf(op) == SweepKind::kMap) {
      return false;  // Interleaving is cheap only as a store.
    }

    double evaluations = 0;
    for (const Demand& demand : demands) evaluations += DependenceOf(demand.point).executions;
    const bool repeats = evaluations > 1.25 * static_cast<double>(Product(op.dims()));
    if (own.is_cheap && demands.size() <= kMaxCheapCopies) {
      const bool under_broadcast =
          evaluations > static_cast<double>(demands.size() * Product(op.dims()));
      if (!repeats || (under_broadcast ? own.ops <= 1 : own.full_inputs <= 1)) return true;
    }
    return demands.size() == 1 && !repeats &&
           SuitsLoops(IsSolePick(op) ? *op.operand(0) : op, demands[0]);
  }

  // Taking such a slice at once lets the array be overwritten without a copy of all of it.
  bool ReadsLittleOfOverwritten(const Instruction& op) {
    if (!op.is(kSlice) && !op.is(kDynamicSlice) && !op.is(kGather)) return false;
    const int64_t size = Product(op.operand(0)->dims());
    return size > kSmallArray && Product(op.dims()) <= size / 2 &&
           facts(*SkipReshapes(op.operand(0))).is_overwritten;
  }

  // Whether the loops around a demand, which repeats no element, are good ones for `op` as well.
  bool SuitsLoops(const Instruction& op, const Demand& demand) {
    const bool is_long = IsAccumulation(op) && Product(TapDims(op)) > kFewTaps;
    const Dependence dependence = DependenceOf(demand.point);
    if (fusions_[demand.fusion].is_scalar && Product(ResultDims(op)) > kSmallArray) return false;
    if ((dependence.loops & kTapLoop) != 0) return !is_long;
    DimVector domain = fusions_[demand.fusion].domain;
    domain.erase(std::remove(domain.begin(), domain.end(), 1), domain.end());
    if (std::bit_width(dependence.loops) == domain.size()) return !(is_long && dependence.on_data);
    if (Product(domain) <= kSmallArray) return !is_long;
    // It would be computed ahead of a loop. That is done once only if the loop is the innermost.
    if (dependence.loops == 0 || std::bit_width(dependence.loops) + 1 < domain.size()) return false;
    if (domain.back() <= kShortAxis) return !is_long;
    return domain.back() >= kLongRow && (!IsAccumulation(op) || IsRowReduction(op));
  }

  static bool IsRowReduction(const Instruction& op) {
    return op.is(kReduce) &&
           std::ranges::count(op.attrs<DimsAttrs>().dims, op.operand(0)->shape().rank() - 1) > 0;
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
    if (facts(op).is_stored || deepest.size() < demands.size())
      fusions_[deepest[0]].outputs.push_back(&op);
    Inline(op, {deepest[0], Identity(op.dims())});
    return true;
  }

  // Fusions that read an array in step can read it once, and can then overwrite it.
  void MergeSiblings(const Instruction& op, const std::vector<Demand>& demands) {
    if (demands.size() < 2 || Product(op.dims()) <= kSmallArray) return;
    absl::flat_hash_map<int, int> first_at_depth;
    for (const Demand& demand : demands) {
      const Fusion& fusion = fusions_[demand.fusion];
      if (!IsInStep(op, demand) ||
          std::ranges::any_of(fusion.members, [](auto* m) { return IsAccumulation(*m); }))
        continue;
      const auto [first, is_new] = first_at_depth.try_emplace(fusion.depth, demand.fusion);
      if (!is_new) Merge({first->second, demand.fusion});
    }
  }

  // Whether the fusion wants `op` at the very point that it is computing.
  bool IsInStep(const Instruction& op, const Demand& demand) {
    const Fusion& fusion = fusions_[demand.fusion];
    return fusion.is_map && fusion.domain == op.dims() && demand.point == Identity(op.dims());
  }

  // Into the first, unless that would be too large.
  bool Merge(absl::Span<const int> ids) {
    size_t members = 0;
    for (int id : ids) members += fusions_[id].members.size();
    if (members >= kMaxMembers) return false;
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
    const SweepKind kind = sweeps[0].kind;
    const bool is_map = kind == SweepKind::kMap;
    fusions_.push_back({{.outputs = {&op}},
                        depth,
                        -1,
                        sweeps[0].domain,
                        is_map && op.shape().is_array() && !StackDim(op)});
    if (const std::optional<int64_t> d = StackDim(op)) {
      DimVector& domain = fusions_[id].domain;
      std::rotate(domain.begin() + *d, domain.begin() + *d + 1, domain.end());
      Point point = NewLoops(domain);
      std::rotate(point.begin() + *d, point.end() - 1, point.end());
      return Inline(op, {id, point});
    }
    if (is_map) return Inline(op, {id, Identity(sweeps[0].domain)});

    fusions_[id].members.push_back(&op);
    fusions_[id].is_scalar = kind == SweepKind::kScatter && !ScatterVectorDim(op);
    const InstructionSpan targets = op.operands().first(InPlaceOperands(op));
    for (const Instruction* target : targets) Store(*target, depth);
    // If anything else reads a target, the update may: it is then finished before the first write.
    if (std::ranges::any_of(targets,
                            [&](auto* t) { return facts(*SkipReshapes(t)).readers > 1; })) {
      for (Instruction* operand : op.operands().subspan(targets.size())) {
        if (IsUniform(*operand)) {
          facts(*operand).demands.push_back({id, Identity(operand->dims())});
        } else {
          Store(*operand, depth);
        }
      }
      return;
    }
    for (const Sweep& sweep : sweeps) {
      // Each piece has loops of its own, which share no value with another's.
      const Point point =
          kind == SweepKind::kPiece ? NewLoops(sweep.domain) : Identity(sweep.domain);
      const Point tap = kind == SweepKind::kPrefix ? NewTapLoops(op, point) : Point();
      AddDemands(id, StepAt(pool_, sweep, point, tap).reads);
    }
    if (kind == SweepKind::kPrefix) DemandInitialValues(op, id);
  }

  static bool IsUniform(const Instruction& op) {
    return IsView(op) && (op.is(kConstant) || (op.is(kBroadcast) && op.operand(0)->is(kConstant)));
  }

  void Inline(Instruction& op, const Demand& demand) {
    std::vector<Instruction*>& members = fusions_[demand.fusion].members;
    if (members.empty() || members.back() != &op) members.push_back(&op);
    if (!IsAccumulation(op)) return AddDemands(demand.fusion, ReadsOf(pool_, op, demand.point));
    AddDemands(demand.fusion, ReadsOf(pool_, op, demand.point, NewTapLoops(op, demand.point)));
    if (!op.callees().empty()) DemandInitialValues(op, demand.fusion);
  }

  void DemandInitialValues(const Instruction& reduction, int fusion) {
    for (const Instruction* init : reduction.operands().subspan(reduction.operand_count() / 2)) {
      facts(*init).demands.push_back({fusion});
    }
  }

  void AddDemands(int fusion, std::vector<Read> reads) {
    for (Read& read : reads) facts(*read.array).demands.push_back({fusion, std::move(read.point)});
  }

  void Store(const Instruction& op, int reader_depth) {
    facts(op).is_stored = true;
    facts(op).reader_depth = std::max(facts(op).reader_depth, reader_depth);
  }

  bool IsFull(int fusion) const { return fusions_[fusion].members.size() >= kMaxMembers; }

  std::vector<Demand> Distinct(std::vector<Demand> demands) {
    for (Demand& demand : demands) {
      while (fusions_[demand.fusion].merged_into >= 0)
        demand.fusion = fusions_[demand.fusion].merged_into;
    }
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
    for (int64_t size : TapDims(op)) {
      loop.executions *= static_cast<double>(size);
      tap.push_back(pool_.Variable(size, loop));
    }
    return tap;
  }

  IndexPool pool_;
  absl::flat_hash_map<DimVector, Point> identities_;
  std::vector<Facts> facts_;  // By instruction id.
  std::vector<Fusion> fusions_;
};

}  // namespace

std::vector<PlannedFusion> PlanFusions(const Computation& computation) {
  return Planner(computation).TakeFusions();
}

}  // namespace hlojit
