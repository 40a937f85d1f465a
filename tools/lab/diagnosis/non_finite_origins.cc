#include "hlojit/tools/lab/diagnosis/non_finite_origins.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "hlojit/tools/lab/diagnosis/statistics.h"
#include "hlojit/tools/lab/reports/wording.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using lowering::Values;

constexpr ElementType kWide = ElementType::kF64;
// A stamp is an index into the origins, plus this for a deliberate one.
constexpr double kDeliberate = 0x1p48;

}  // namespace

const NonFiniteOrigins::FirstOccurrence& NonFiniteOrigins::OriginOf(double stamp) const {
  return origins_[static_cast<size_t>(std::fmod(stamp, kDeliberate))];
}

std::optional<NonFiniteBirth> NonFiniteOrigins::First() const {
  if (first_ == kFinite) return std::nullopt;
  const FirstOccurrence& origin = OriginOf(first_);
  return NonFiniteBirth{origin.site->place, origin.is_nan, origin.trips};
}

Instruction* NonFiniteOrigins::Inherited(Builder& b, const Step& step, Instruction* result) {
  const Instruction& op = step.op;
  const auto lowest = [&](Expr stamps, DimSpan dims) {
    return Expr(b,
                b.Reduce(stamps.get(), b.Scalar(kWide, kFinite), dims, b.Reducer(kMinimum, kWide)));
  };
  Expr inherited(b, b.Splat(result->shape().WithType(kWide), kFinite));
  if (op.is(kParameter)) return inherited.get();
  for (size_t i = 0; i < step.operands.size(); ++i) {
    for (Instruction* shadow : lowering::Leaves(b, step.shadows[i])) {
      if (!IsFloat(shadow->type())) continue;
      Expr stamps(b, shadow);
      if (op.is(kReduce) && i == 0 && op.shape().is_array()) {
        // A mask's -inf is not to blame for a maximum of +inf.
        const DimVector& dims = op.attrs<DimsAttrs>().dims;
        const Expr x = Expr(b, step.operands[0]).Convert(kWide);
        const Expr y =
            Expr(b, result).Convert(kWide).Broadcast(x->dims(), OtherDims(x->shape().rank(), dims));
        stamps = lowest(Select((x == y) | (y != y), stamps, kFinite), dims);
      } else if (!op.has(kElementwise)) {
        stamps = lowest(stamps, Sequence(stamps->shape().rank())).Broadcast(result->dims());
      }
      inherited = Op(kMinimum, inherited, stamps);
    }
  }
  return inherited.get();
}

void NonFiniteOrigins::Stamp(const Site& site, const CustomCall& call) {
  const absl::Span<const double> inherited = *call.operands[1].As<double>();
  const absl::Span<double> stamps = *call.results[0].As<double>();
  double new_stamp[2] = {kFinite, kFinite};  // For infinities, and for NaNs.
  const auto stamp_of = [&](bool is_nan, double parent) {
    // A mask's infinity is harmless until an op makes a NaN of it.
    const bool is_heir =
        parent < kDeliberate || (parent != kFinite && (!is_nan || OriginOf(parent).is_nan));
    if (is_heir) return parent;
    if (new_stamp[is_nan] == kFinite) {
      const bool is_deliberate = site.is_constant || (site.is_argument && !is_nan);
      new_stamp[is_nan] = static_cast<double>(origins_.size()) + (is_deliberate ? kDeliberate : 0);
      origins_.push_back({&site, is_nan, trips_});
    }
    return new_stamp[is_nan];
  };
  WithFloatElements(call.operands[0], [&](auto values) {
    for (size_t i = 0; i < values.size(); ++i) {
      stamps[i] =
          std::isfinite(values[i]) ? kFinite : stamp_of(std::isnan(values[i]), inherited[i]);
    }
  });
}

Instruction* NonFiniteOrigins::BuildShadow(Builder& b, const Step& step) {
  const Instruction& op = step.op;
  const bool is_constant =
      !op.is(kParameter) && !op.is(kIota) &&
      absl::c_all_of(op.operands(), [&](const Instruction* x) { return constants_.contains(x); });
  if (is_constant) constants_.insert(&op);
  const bool only_picks = op.has(kMovesData) || op.is(kSelect);
  if (only_picks && !simulator().Changes(op)) return Retyped(b, op, step.shadows, kWide);

  const Site& site = sites_.emplace_back(Site{PlaceOf(op), is_constant, op.is(kParameter)});
  Values leaves = lowering::Leaves(b, step.result);
  for (Instruction*& leaf : leaves) {
    if (!IsFloat(leaf->type())) continue;
    leaf = CallHost(b, {leaf, Inherited(b, step, leaf)}, leaf->shape().WithType(kWide),
                    [this, &site](const CustomCall& call) { Stamp(site, call); });
  }
  return lowering::FromLeaves(b, WithFloats(op.shape(), kWide), leaves);
}

void NonFiniteOrigins::OnResult(Builder& b, int, const Instruction&, Instruction*,
                                Instruction* shadow) {
  CallHost(b, {shadow}, Shape(), [this](const CustomCall& call) {
    const absl::Span<const double> stamps = *call.operands[0].As<double>();
    for (const double stamp : stamps) first_ = std::min(first_, stamp);
  });
}

void NonFiniteOrigins::BeforeLoop(Builder& b, const Instruction&) {
  CallHost(b, {}, Shape(), [this](const CustomCall&) { trips_.push_back(-1); });
}

void NonFiniteOrigins::BeforeTest(Builder& b) {
  CallHost(b, {}, Shape(), [this](const CustomCall&) { ++trips_.back(); });
}

void NonFiniteOrigins::AfterLoop(Builder& b) {
  CallHost(b, {}, Shape(), [this](const CustomCall&) { trips_.pop_back(); });
}

}  // namespace hlojit
