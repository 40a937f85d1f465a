#include "hlojit/tools/lab/simulation/rounder.h"

#include <cmath>
#include <limits>

#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit {
namespace {

using ElementType::kF32, ElementType::kF64, ElementType::kS32, ElementType::kU32;
using enum Opcode;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Every step of rounding is exact in this type.
ElementType WorkType(ElementType type, const NumberFormat& format) {
  const NumberFormat f32 = NumberFormat::Of(kF32);
  const bool fits = format.mantissa_bits <= f32.mantissa_bits &&
                    format.min_exponent >= f32.min_exponent && format.largest <= f32.largest;
  return fits && type != kF64 ? kF32 : kF64;
}

Expr Bits(Expr x) { return x.Bitcast(UnsignedType(BitWidth(x->type()))); }

// The power of two at or below the magnitude; 0 for a subnormal, and infinity if it is not finite.
Expr Binade(Expr x) { return (Bits(x) & Bits(x.Like(kInfinity))).Bitcast(x->type()); }

Expr Clamp(Expr x, double low, double high) { return Op(kMinimum, Op(kMaximum, x, low), high); }

// A bijection in which each input bit flips each output bit half the time. The constants are those
// of Wellons's lowbias32.
Expr Mix(Expr x) {
  x = (x ^ (x >> 16)) * 0x7FEB352D;
  x = (x ^ (x >> 15)) * 0x846CA68B;
  return x ^ (x >> 16);
}

}  // namespace

Expr Rounder::Noise(Builder& b, const Shape& shape) {
  // One draw from the run's generator for each run of the computation, which the rest is hashed
  // from: a draw for each element would take many times as long as the work that it rounds.
  Instruction*& key = keys_[&b.computation()];
  if (key == nullptr) {
    key = b.OpWithShape(kRng, Shape(kU32), {b.Scalar(kU32, 0), b.Scalar(kU32, UINT32_MAX)},
                        RngAttrs{});
  }
  const Expr stream = Mix(Expr(b, key) + ++streams_).Broadcast(shape.dims());
  const Expr bits = Mix(Mix(lowering::Positions(b, shape.dims(), kU32) + stream) ^ stream);
  return (bits >> 8).Bitcast(kS32).Convert(shape.type()) * 0x1p-24;
}

Expr Rounder::RoundMagnitude(Expr magnitude, const NumberFormat& format) {
  const double top = std::exp2(std::ilogb(NumberFormat::Of(magnitude->type()).largest));
  const Expr binade = Clamp(Binade(magnitude), format.smallest_normal(), top);
  const Expr steps = magnitude / binade * std::exp2(format.mantissa_bits);
  Expr whole = Op(rounding_ == Rounding::kNearest ? kRoundNearestEven : kFloor, steps);
  if (rounding_ == Rounding::kStochastic) {
    whole = Select(Noise(steps.builder(), steps->shape()) < steps - whole, whole + 1, whole);
  }
  return whole * std::exp2(-format.mantissa_bits) * binade;
}

Expr Rounder::Round(Expr x, const NumberFormat& format, bool saturate) {
  if (format.type && HoldsExactly(x->type(), *format.type) && !saturate) return x;
  const ElementType work = WorkType(x->type(), format);
  x = x.Convert(work);
  if (saturate || rounding_ == Rounding::kTowardZero) {
    const Expr clamped = Clamp(x, -format.largest, format.largest);
    x = saturate ? clamped : Select(Op(kIsFinite, x), clamped, x);
  }
  if (!format.type || rounding_ != Rounding::kNearest) {
    Expr magnitude = RoundMagnitude(Op(kAbs, x), format);
    if (!format.type) magnitude = Select(magnitude > format.largest, kInfinity, magnitude);
    if (format.type && !FormatOf(*format.type).has_sign) {  // It has no zero to round down to.
      magnitude = Select(x > 0, Op(kMaximum, magnitude, format.smallest()), magnitude);
    }
    x = (Bits(magnitude) | (Bits(x) & Bits(x.Like(-0.0)))).Bitcast(work);
  }
  // A type's own convert knows what overflow, NaN and -0 become.
  return format.type ? x.Convert(*format.type).Convert(work) : x;
}

Expr Rounder::RoundBlocks(Expr matrices, const NumberFormat& format) {
  constexpr int64_t kBlock = 32;
  Builder& b = matrices.builder();
  const ElementType work = WorkType(matrices->type(), format);
  const DimVector& dims = matrices->dims();
  const int64_t blocks = (dims[2] + kBlock - 1) / kBlock;
  const Expr padded(b, b.Pad(matrices.Convert(work).get(), b.Scalar(work, 0),
                             {{}, {}, {.high = blocks * kBlock - dims[2]}}));
  const Expr x = padded.Reshape({dims[0], dims[1], blocks, kBlock});

  const Expr largest(
      b, b.Reduce(Op(kAbs, x).get(), b.Scalar(work, 0), {3}, b.Reducer(kMaximum, work)));
  const NumberFormat scales = NumberFormat::Of(ElementType::kF8E8M0FNU);
  // Adding largest - largest makes the scale NaN for a block that is not finite.
  const Expr ideal = Binade(largest) * std::exp2(-std::ilogb(format.largest)) + (largest - largest);
  const Expr scale =
      Clamp(ideal, scales.smallest(), scales.largest).Broadcast(x->dims(), {0, 1, 2});
  const Expr rounded = Round(x / scale, format, /*saturate=*/true) * scale;
  return {b, b.SliceInDim(rounded.Reshape(padded->dims()).get(), 2, 0, dims[2])};
}

}  // namespace hlojit
