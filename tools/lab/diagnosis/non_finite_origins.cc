// In the first run, the shadow of an element that is not finite is a stamp, which names its origin.
// In `y = log(x) * w`, a negative x gets a new stamp at the log, and y inherits it. Where several
// stamps meet, the lowest goes on. That is the earliest, except that deliberate ones come last.
//
// Every element that the module computes has a serial number, which is part of its stamp. The
// second run waits for that number, and looks at the operands.
#include "hlojit/tools/lab/diagnosis/non_finite_origins.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "hlojit/hlo/analysis/aliases.h"
#include "hlojit/hlo/status.h"
#include "hlojit/tools/lab/diagnosis/shadow_builder.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Values;

constexpr ElementType kStampType = ElementType::kS64;
// A stamp is one of these, plus 2 * (serial * sites + site), plus 1 if it was born a NaN.
constexpr int64_t kDeliberate = int64_t{1} << 60;  // An op has taken it from a constant.
constexpr int64_t kConstantItself = 2 * kDeliberate;
constexpr int64_t kFinite = 3 * kDeliberate;

// The arrays at which a stamp can be made, numbered in the order in which they are built.
class Sites {
 public:
  explicit Sites(const Module& module) {
    for (const Computation* computation : module.PostOrder()) {
      for (const Instruction* op : computation->PostOrder()) {
        if (!HasInexact(op->shape()) || op->is(kGetTupleElement) || op->is(kTuple)) continue;
        first_[op] = size();
        for (int i = 0; i < std::ssize(op->shape().Leaves()); ++i) sites_.emplace_back(op, i);
      }
    }
  }
  int64_t size() const { return std::ssize(sites_); }
  int64_t Of(const Instruction& op, int array) const { return first_.at(&op) + array; }
  std::pair<const Instruction*, int> operator[](int64_t site) const { return sites_[site]; }

 private:
  absl::flat_hash_map<const Instruction*, int64_t> first_;
  std::vector<std::pair<const Instruction*, int>> sites_;
};

Expr Lowest(Expr stamps, DimSpan dims) {
  Builder& b = stamps.builder();
  return {b, b.Reduce(stamps.get(), b.Scalar(kStampType, kFinite), dims,
                      b.Reducer(kMinimum, kStampType))};
}

// For each element of `result`, the lowest stamp that can have led to it.
Expr Inherited(Builder& b, const ShadowStep& step, Instruction* result) {
  const Instruction& op = step.op;
  const auto stamps_of = [&](size_t i) { return Expr(b, step.operands[i].shadow); };
  if (op.is(kSelect)) return Select({b, step.operands[0].real}, stamps_of(1), stamps_of(2));
  Expr inherited(b, b.Splat(result->shape().WithType(kStampType), kFinite));
  for (size_t i = 0; i < step.operands.size(); ++i) {
    if (step.operands[i].shadow == nullptr) continue;
    Expr stamps = stamps_of(i);
    if (op.is(kReduce) && i == 0 && op.shape().is_array()) {
      // A mask's -inf is not to blame for a maximum of +inf.
      const DimVector& dims = op.attrs<DimsAttrs>().dims;
      const Expr x = Expr(b, step.operands[0].real).Convert(ElementType::kF64);
      const Expr y = Expr(b, result).Convert(x->type()).Broadcast(
          x->dims(), OtherDims(x->shape().rank(), dims));
      stamps = Lowest(Select((x == y) | (y != y), stamps, kFinite), dims);
    } else if (!op.has(kElementwise)) {
      stamps = Lowest(stamps, Sequence(stamps->shape().rank())).Broadcast(result->dims());
    }
    inherited = Op(kMinimum, inherited, stamps);
  }
  return inherited;
}

class Stamper final : public ShadowBuilder {
 public:
  explicit Stamper(const Sites& sites) : sites_(sites) {}

  int64_t lowest() const { return lowest_; }

 private:
  void AddShadows(Builder& b, ShadowStep& step) override {
    const Instruction& op = step.op;
    if (IsDecision(op)) return;
    const bool is_constant =
        !op.is(kParameter) && !op.is(kIota) && !op.is(kCustomCall) &&
        absl::c_all_of(op.operands(), [&](const Instruction* x) { return constants_.contains(x); });
    if (is_constant) constants_.insert(&op);
    for (int i = 0; i < std::ssize(step.results); ++i) {
      Shadowed& x = step.results[i];
      if (!HasInexact(x.real->shape())) continue;
      const Expr first_serial = Tick(b, x.real->shape().element_count());
      x.shadow = op.has(kMovesData) && !simulator().Changes(op)
                     ? Move(b, step)
                     : Stamp(step, i, first_serial, is_constant).get();
    }
  }

  static Instruction* Move(Builder& b, const ShadowStep& step) {
    Values operands;
    for (const Shadowed& x : step.operands) operands.push_back(x.ShadowOrReal());
    return b.OpWithShape(step.op.opcode(), step.op.shape().WithType(kStampType), operands,
                         step.op.attrs());
  }

  Expr Stamp(const ShadowStep& step, int array, Expr first_serial, bool is_constant) const {
    Builder& b = first_serial.builder();
    Instruction* result = step.results[array].real;
    const Expr value =
        Expr(b, IsComplex(result->type()) ? b.Abs(result) : result).Convert(ElementType::kF64);
    const Expr is_nan = value != value;
    const Expr parent = Inherited(b, step, result);
    // A mask's infinity is harmless until an op makes a NaN of it.
    const Expr is_as_meant = (parent < kFinite) & ((!is_nan) | ((parent & 1) == 1));
    const Expr is_heir = (parent < kDeliberate) | ((parent < kConstantItself) & is_as_meant);
    const Expr level = is_constant ? parent.Like(kConstantItself)
                                   : Select(step.op.is(kParameter) ? !is_nan : is_as_meant,
                                            parent.Like(kDeliberate), 0);
    const Expr serial =
        lowering::Positions(b, result->dims(), kStampType) + first_serial.Broadcast(result->dims());
    const Expr fresh = level + (serial * sites_.size() + sites_.Of(step.op, array)) * 2 +
                       is_nan.Convert(kStampType);
    return Select(Op(kIsFinite, value), kFinite, Select(is_heir, parent, fresh));
  }

  void OnResult(Builder& b, int, const Shadowed& result) override {
    const Expr lowest = Lowest({b, result.shadow}, Sequence(result.shadow->shape().rank()));
    Notify(b, {lowest.get()}, [this](const CustomCall& call) {
      lowest_ = std::min(lowest_, call.operands[0].As<int64_t>()->front());
    });
  }

  const Sites& sites_;
  absl::flat_hash_set<const Instruction*> constants_;
  int64_t lowest_ = kFinite;
};

// Fills in the trips, the index and the operands of a birth.
class Witness final : public ShadowBuilder {
 public:
  Witness(Birthplace& found, int64_t serial) : found_(found), serial_(serial) {}

 private:
  void AddShadows(Builder& b, ShadowStep& step) override {
    for (int i = 0; i < std::ssize(step.results); ++i) {
      const Shape& shape = step.results[i].real->shape();
      if (!HasInexact(shape)) continue;
      const Expr position = serial_ - Tick(b, shape.element_count());
      if (&step.op == found_.op && i == found_.array) Wait(step, shape, position);
    }
  }

  void Wait(const ShadowStep& step, const Shape& shape, Expr position) {
    Values passed = progress().trips;
    const size_t loops = passed.size();
    passed.push_back(position.get());
    for (const Shadowed& x : step.operands) {
      const bool is_shown = step.op.has(kElementwise) || HasInexact(x.real->shape());
      if (is_shown && !step.op.is(kParameter)) passed.push_back(x.real);
    }
    Builder b = position.builder().NewComputation("witness");
    Values seen = lowering::Elements(b, b.Parameter(TupleOfShapes(passed)));
    for (Instruction*& x : absl::MakeSpan(seen).subspan(loops + 1)) {
      x = b.Convert(b.BitcastConvert(x, ComponentType(x->type())), ElementType::kF64);
    }
    Notify(b, seen, [this, loops, shape](const CustomCall& call) { Record(call, loops, shape); });
    If((position >= 0) & (position < shape.element_count()), b.Finish(b.Tuple({})), passed);
  }

  void Record(const CustomCall& call, size_t loops, const Shape& shape) {
    NonFiniteBirth& birth = found_.birth;
    for (const ArrayView& trip : call.operands.first(loops)) {
      birth.trips.push_back(trip.As<int64_t>()->front());
    }
    const int64_t position = call.operands[loops].As<int64_t>()->front();
    const DimVector strides = RowMajorStrides(shape.dims());
    for (int64_t d = 0; d < shape.rank(); ++d) {
      birth.index.push_back(position / strides[d] % shape.dim(d));
    }
    for (const ArrayView& operand : call.operands.subspan(loops + 1)) {
      const absl::Span<const double> values = *operand.As<double>();
      if (values.empty()) continue;
      birth.operands.push_back(
          birth.is_elementwise
              ? values[position]
              : *std::ranges::max_element(values, {}, [](double x) { return std::abs(x); }));
    }
  }

  void OnResult(Builder&, int, const Shadowed&) override {}

  Birthplace& found_;
  int64_t serial_;
};

}  // namespace

absl::StatusOr<std::optional<Birthplace>> FindBirthplace(Subject& subject) {
  const Sites sites(subject.module());
  Stamper stamper(sites);
  HLOJIT_RETURN_IF_ERROR(stamper.Run(subject, "tracing the values that are not finite"));
  const int64_t stamp = stamper.lowest();
  if (stamp == kFinite || stamp < 0) return std::nullopt;
  const int64_t number = stamp % kDeliberate / 2;
  const auto [op, array] = sites[number % sites.size()];
  Birthplace found = {op,
                      array,
                      stamp >= kDeliberate,
                      {.is_nan = stamp % 2 == 1, .is_elementwise = op->has(kElementwise)}};
  HLOJIT_RETURN_IF_ERROR(
      Witness(found, number / sites.size()).Run(subject, "looking at their birthplace"));
  return found;
}

}  // namespace hlojit
