#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "hlojit/hlo/float_bits.h"
#include "hlojit/passes/check.h"

namespace hlojit {
namespace {

constexpr int kSpecialCount = 12;
// Up to this many elements in all, evaluating a module takes milliseconds.
constexpr int64_t kSmallModuleElements = 1 << 15;
constexpr int kMixedTrialsIfSmall = 8;

uint64_t LargestFinite(ElementType type) {
  const FloatFormat format = FormatOf(type);
  const uint64_t magnitude = ~uint64_t{0} >> (64 - format.exponent_bits - format.mantissa_bits);
  switch (format.specials) {
    case FloatFormat::Specials::kIeee:
      return magnitude - (uint64_t{1} << format.mantissa_bits);
    case FloatFormat::Specials::kAllOnesNan:
      return magnitude - 1;
    default:
      return magnitude;
  }
}

std::array<uint64_t, kSpecialCount> SpecialBits(ElementType type) {
  const uint64_t width = BitWidth(type);
  const uint64_t sign = uint64_t{1} << (width - 1);
  const uint64_t minus_one = ~uint64_t{0};
  if (!IsFloat(type)) {
    return {0,        1,        2,         minus_one, minus_one - 1, sign,
            sign + 1, sign - 1, sign >> 1, width - 1, width,         width + 1};
  }
  constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
  const auto encode = [type](long double value) { return EncodeFloat(type, value); };
  const uint64_t largest = LargestFinite(type);
  const uint64_t least_normal = uint64_t{1} << FormatOf(type).mantissa_bits;
  return {encode(-0.0L),
          encode(0),
          encode(std::nanl("")),
          encode(kInfinity),
          encode(-kInfinity),
          1,
          sign | (least_normal - 1),
          least_normal,
          largest,
          sign | largest,
          encode(1),
          encode(-1)};
}

// The nearest code to a number between -1 and 1, many times faster than EncodeFloat finds it.
uint64_t EncodeFraction(const FloatFormat& format, double value) {
  // This factor, 2^(bias - 1023), gives a double the format's exponent field and its subnormals.
  const double rebias = std::bit_cast<double>(static_cast<uint64_t>(format.bias) << 52);
  const int dropped = 52 - format.mantissa_bits;
  const uint64_t code =
      ((std::bit_cast<uint64_t>(std::abs(value) * rebias) >> (dropped - 1)) + 1) / 2;
  const uint64_t sign = format.has_sign & (value < 0) & (code != 0);  // Some have no -0.
  return code | sign << (format.exponent_bits + format.mantissa_bits);
}

// The engine's output is standard, unlike that of the library's distributions.
uint64_t OrdinaryBits(ElementType type, std::mt19937_64& random) {
  if (!IsFloat(type)) return random() % 10;
  const double value = static_cast<double>(random() >> 11) * 0x1p-52 - 1;
  return IsNarrowFloat(type) ? EncodeFraction(FormatOf(type), value) : EncodeFloat(type, value);
}

// `draw(type, specials)` gives the bits of each component in turn.
template <typename Draw>
Literal Filled(const Shape& whole, Draw draw) {
  std::vector<Literal> leaves;
  for (const Shape& shape : whole.Leaves()) {
    Literal& leaf = leaves.emplace_back(shape);
    if (shape.is_token()) continue;
    const ElementType type = ComponentType(shape.type());
    const auto specials = SpecialBits(type);
    const int64_t count = shape.byte_size() / ByteWidth(type);
    for (int64_t i = 0; i < count; ++i) leaf.SetBits(i, draw(type, specials));
  }
  return Literal::FromLeaves(whole, leaves);
}

template <typename Draw>
std::vector<Literal> FillParameters(const Module& module, Draw draw) {
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry()->parameters()) {
    arguments.push_back(Filled(parameter->shape(), draw));
  }
  return arguments;
}

bool IsSmall(const Module& module) {
  int64_t elements = 0;
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* instruction : computation->PostOrder()) {
      elements += instruction->shape().element_count();
      if (elements > kSmallModuleElements) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<Literal> MakeInputs(const Module& module, uint64_t seed, InputKind kind) {
  std::mt19937_64 random(seed);
  return FillParameters(module, [&](ElementType type, const auto& specials) -> uint64_t {
    if (kind == InputKind::kOrdinary || random() % 2 == 0) return OrdinaryBits(type, random);
    return random() % 4 == 0 ? random() : specials[random() % kSpecialCount];
  });
}

int64_t FillElidedConstants(Module& module, uint64_t seed) {
  std::mt19937_64 random(~seed);  // Or the first constant would equal the first input.
  const auto draw = [&](ElementType type, const auto&) { return OrdinaryBits(type, random); };
  int64_t count = 0;
  for (const Computation* computation : module.PostOrder()) {
    for (Instruction* op : computation->PostOrder()) {
      if (!op->is(Opcode::kConstant) || op->literal() != nullptr) continue;
      op->set_attrs(ConstantAttrs{Filled(op->shape(), draw)});
      ++count;
    }
  }
  return count;
}

std::vector<std::vector<Literal>> MakeTrials(const Module& module, uint64_t seed) {
  const bool small = IsSmall(module);
  std::vector<std::vector<Literal>> trials = {MakeInputs(module, seed, InputKind::kOrdinary)};
  if (module.entry()->parameters().empty()) return trials;
  for (int i = 0; small && i < kSpecialCount; ++i) {
    trials.push_back(
        FillParameters(module, [i](ElementType, const auto& specials) { return specials[i]; }));
  }
  for (int i = 0; i < (small ? kMixedTrialsIfSmall : 1); ++i) {
    trials.push_back(MakeInputs(module, seed + i, InputKind::kSpecial));
  }
  return trials;
}

}  // namespace hlojit
