#include "hlojit/tools/lab/diagnosis/advice.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "hlojit/passes/lowering/linear_algebra.h"
#include "hlojit/tools/lab/places.h"
#include "hlojit/tools/lab/retype.h"

namespace hlojit {
namespace {

using enum Opcode;
using absl::StrCat;
using absl::StrFormat;
using Test = absl::FunctionRef<bool(const Instruction&)>;

// ---- The formulas that have a known remedy

const Instruction& BeforeViews(const Instruction* x) {
  while ((x->has(kMovesData) || x->is(kConvert)) && x->operand_count() == 1) x = x->operand(0);
  return *x;
}

std::optional<double> ConstantIn(const Instruction* x) {
  const Literal* literal = BeforeViews(x).literal();
  if (literal == nullptr || !literal->IsSplat()) return std::nullopt;
  return static_cast<double>(literal->Number(0));
}

// The nearest op that passes `is_wanted`, among the few that lead to `from`, or that it leads to.
const Instruction* FindNear(const Instruction& from, bool looks_back, Test is_wanted) {
  constexpr size_t kMaxOps = 48;
  std::vector<const Instruction*> near = {&from};
  for (size_t i = 0; i < near.size(); ++i) {
    if (is_wanted(*near[i])) return near[i];
    const auto add = [&](const Instruction* x) {
      if (near.size() < kMaxOps && HasInexact(x->shape()) && std::ranges::count(near, x) == 0) {
        near.push_back(x);
      }
    };
    if (looks_back) std::ranges::for_each(near[i]->operands(), add);
    if (!looks_back) std::ranges::for_each(near[i]->uses(), add, &Use::user);
  }
  return nullptr;
}

bool HasOperand(const Instruction& op, Test is_wanted) {
  return std::ranges::any_of(op.operands(),
                             [&](const Instruction* x) { return is_wanted(BeforeViews(x)); });
}

bool HasOperand(const Instruction& op, Opcode opcode) {
  return HasOperand(op, [&](const Instruction& x) { return x.is(opcode); });
}

bool HasConstant(const Instruction& op, double value) {
  return HasOperand(op, [&](const Instruction& x) { return ConstantIn(&x) == value; });
}

bool IsProductWithItself(const Instruction& op, Opcode opcode) {
  return op.is(opcode) && &BeforeViews(op.operand(0)) == &BeforeViews(op.operand(1));
}

// A complex one has been expanded into several ops, which share its metadata.
bool IsExponential(const Instruction& op) {
  if (op.origin() == nullptr || op.origin()->metadata.op_name.empty()) return op.is(kExp);
  return FindNear(op, /*looks_back=*/true, [&](const Instruction& part) {
           return part.is(kExp) && part.origin() != nullptr &&
                  part.origin()->metadata == op.origin()->metadata;
         }) != nullptr;
}

std::string RemedyForCancellation(const Instruction& op) {
  if (!op.is(kAdd) && !op.is(kSubtract)) return "Centre the terms, or widen them and the sum.";
  if (HasConstant(op, 1) && HasOperand(op, IsExponential)) return "Write expm1(x) for exp(x) - 1.";
  if (HasConstant(op, 1) && HasOperand(op, kCos))
    return "Write 2 * sin(x / 2) ** 2 for 1 - cos(x).";
  const auto is_sigmoid = [](const Instruction& x) {
    return x.is(kLogistic) || (x.is(kDivide) && HasConstant(x, 1) && HasOperand(x, kAdd));
  };
  if (HasConstant(op, 1) && HasOperand(op, is_sigmoid)) {
    return "Write sigmoid(-x) for 1 - sigmoid(x), and log_sigmoid(-x) for its logarithm.";
  }
  if (HasOperand(op, kSqrt)) return "Write a - sqrt(b) as (a * a - b) / (a + sqrt(b)), simplified.";
  const auto is_square = [](const Instruction& x) { return IsProductWithItself(x, kMultiply); };
  if (op.is(kSubtract) && HasOperand(op, is_square)) {
    return "For a variance, subtract the mean before squaring: mean((x - mean(x)) ** 2).";
  }
  return "Rearrange the formula, or compute its operands in a wider type.";
}

Explanation ExplainOverflow(const Instruction& op, const NumberFormat& format) {
  return {
      StrCat("overflows ", format.name),
      StrFormat("It overflows: %s ends at %.5g. %s", format.name, format.largest,
                op.is(kExp) ? "Subtract the maximum before the exponential, as softmax and "
                              "logsumexp do. For log(1 + exp(x)), write softplus(x)."
                            : "Scale its operands down, or use a type with more exponent bits.")};
}

absl::string_view RemedyForUnderflow(const Instruction& op) {
  if (IsBackward(op)) {
    return "Multiply the loss by a large number and divide the gradients by it in f32, or use a "
           "type with more exponent bits.";
  }
  if (op.is(kExp)) return "Subtract the maximum first, or keep logarithms, as log_softmax does.";
  if (op.is(kReduce) && !IsFloatSum(op)) return "Add up logarithms instead of multiplying.";
  return "Scale them up, or use a type with more exponent bits.";
}

Explanation ExplainUnderflow(const Instruction& op, const Tally& tally) {
  return {StrCat("underflows ", tally.format.name),
          StrFormat("It underflows: its values go down to %.2g, and %s loses bits below %.2g. %s",
                    tally.seen.smallest, tally.format.name, tally.format.smallest_normal(),
                    RemedyForUnderflow(op))};
}

Explanation ExplainIllConditioned(const Instruction& op) {
  const Instruction* gram = FindNear(
      op, /*looks_back=*/true, [](const Instruction& x) { return IsProductWithItself(x, kDot); });
  const std::string source = gram != nullptr ? PlaceOf(*gram).source : "";
  return {
      "ill-conditioned",
      StrCat(
          "Its matrix is ill-conditioned, which magnifies the rounding of the elements. ",
          gram == nullptr
              ? "Scale or regularize the matrix, or use a wider type."
              : StrCat("The product A.T @ A",
                       source.empty() || source == PlaceOf(op).source ? "" : StrCat(" at ", source),
                       " squares the condition number: give A itself to lstsq or to a QR "
                       "factorization."))};
}

Explanation ExplainMagnified(const ErrorFlow::Node& node) {
  const Instruction& op = *node.op;
  const NumberFormat& format = node.tally->format;
  const double all_bits = -std::log2(node.operand_unit) - 1;
  // The sums over all elements hide a cancellation in the small ones.
  const bool subtracts = op.is(kAdd) || op.is(kSubtract);
  const double bits =
      std::log2(std::max(node.cancellation, subtracts ? node.magnified / node.operand_unit : 0));
  if (bits >= 2 || subtracts) {
    const std::string lost = bits > all_bits - 0.5 ? StrFormat("all %.0f", all_bits)
                                                   : StrFormat("%.0f of %.0f", bits, all_bits);
    return {StrCat("cancels ", lost, " bits"),
            StrCat(subtracts ? "It subtracts nearly equal values, which cancels "
                             : "Its terms have both signs, which cancels ",
                   lost, " bits. ", RemedyForCancellation(op))};
  }
  if (op.is(kCustomCall) && !IsHostCall(op)) return ExplainIllConditioned(op);
  if (!op.has(kElementwise)) {
    return {StrCat("rounds many times in ", format.name),
            "The roundings of its many steps add up. Do it in a wider type."};
  }
  const bool is_log1p = op.is(kLog) && HasOperand(op, [](const Instruction& x) {
                          return (x.is(kAdd) || x.is(kSubtract)) && HasConstant(x, 1);
                        });
  return {"magnifies its operand's rounding",
          StrCat("It magnifies the rounding of its operand. ",
                 is_log1p ? "Write log1p(x) for log(1 + x)."
                 : op.is(kSin) || op.is(kCos) || op.is(kTan)
                     ? "Keep the angle small, or compute it in a wider type."
                     : "Compute both in a wider type, or rearrange the formula.")};
}

// Whether a select discards values of the same line, which the gradient then still goes through.
bool IsHiddenByWhere(const Instruction& op) {
  const std::string line = PlaceOf(op).source;
  const auto is_backward = [](const Instruction& x) { return IsBackward(x); };
  if (FindNear(op, /*looks_back=*/false, is_backward) == nullptr) return false;
  const auto is_select = [](const Instruction& x) { return x.is(kSelect) && IsBackward(x); };
  return std::ranges::any_of(op.parent().PostOrder(), [&](const Instruction* x) {
    return (x->is(kMultiply) || x->is(kDivide)) && PlaceOf(*x).source == line && IsBackward(*x) &&
           FindNear(*x, /*looks_back=*/true, is_select) != nullptr;
  });
}

}  // namespace

Explanation Explain(const ErrorFlow::Node& node, double passes, double runs) {
  const Tally& tally = *node.tally;
  if (node.out_of_range > node.rounding + node.magnified) {
    return tally.seen.largest > tally.format.largest ? ExplainOverflow(*node.op, tally.format)
                                                     : ExplainUnderflow(*node.op, tally);
  }
  if (node.magnified > 4 * node.rounding) return ExplainMagnified(node);
  if (node.is_carried && passes > 8 * runs) {
    return {"grows from trip to trip",
            "Each trip of the loop magnifies the errors of the last, as a chaotic system or an "
            "unstable recurrence does. A wider type only delays that: take fewer or smaller steps, "
            "or use a stable form. In an iterative solver, it is harmless within the tolerance."};
  }
  if (node.is_carried && node.error > 8 * node.unit) {
    return {
        StrFormat("builds up over %.0f trips", runs),
        StrFormat("Its rounding builds up over %.0f trips of a loop, since each small term loses "
                  "the bits below the total's last. Keep the total in a type wider than %s, use "
                  "compensated (Kahan) summation, or compute it from the trip's number.",
                  runs, tally.format.name)};
  }
  return {
      StrCat("rounds to ", tally.format.name),
      StrCat("Its rounding to ", tally.format.name,
             " is what the results suffer from. Compute it, and what uses it, in a wider type.")};
}

Explanation ExplainLostShadow(const Instruction& op) {
  if (op.is(kCustomCall) && !IsHostCall(op)) return ExplainIllConditioned(op);
  return {
      "finite only by rounding",
      "It is finite only thanks to a rounding: the exact operand is on the edge of its domain, or "
      "beyond. Clip the operand, or add an epsilon."};
}

Explanation ExplainDecision(const Instruction& op) {
  return {"a rounding tips its decision",
          op.is(kCompare)
              ? "Its comparison is so close that a rounding decides it, and all that follows takes "
                "another course. If it ends a loop, count the trips with an integer. If either "
                "outcome is right, as in a sampler, nothing is wrong."
              : "Its operand is so close to a whole number that a rounding decides the integer. "
                "Round to the nearest, or compute with integers."};
}

int FaultyOperand(const Birthplace& found) {
  const Instruction& op = *found.op;
  const std::vector<double>& values = found.birth.operands;
  if (!found.birth.is_elementwise || found.is_deliberate || values.empty() ||
      std::ssize(values) != op.operand_count() ||
      !std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) {
    return -1;
  }
  if (op.is(kDivide) || op.is(kRemainder)) return values[1] == 0 ? 1 : -1;
  const bool has_edge = op.is(kSqrt) || op.is(kRsqrt) || op.is(kLog) || op.is(kLog1p) ||
                        op.is(kAsin) || op.is(kAcos) || op.is(kAcosh) || op.is(kAtanh);
  return has_edge || (op.is(kPower) && values[0] <= 0) ? 0 : -1;
}

const Instruction* PlaceOfLostEpsilon(const Birthplace& found, const NumberFormat& format) {
  // Epsilons are 1e-12 or more, which a wider range holds.
  const int faulty = format.smallest() > 1e-12 ? FaultyOperand(found) : -1;
  if (faulty < 0 || found.birth.operands[faulty] != 0 || IsBackward(*found.op)) return nullptr;
  // JAX leaves out an addition of zero, but an epsilon is usually on the line of its root.
  const Instruction& operand = BeforeViews(found.op->operand(faulty));
  return operand.is(kSqrt) || (operand.is(kAdd) && HasOperand(operand, kConstant)) ? &operand
                                                                                   : found.op;
}

Explanation Explain(const Birthplace& found, const NumberFormat& format) {
  const Instruction& op = *found.op;
  if (op.is(kParameter)) {
    const bool has_path = op.origin() != nullptr && !op.origin()->metadata.op_name.empty();
    return {"an argument is NaN",
            StrCat("The argument ", has_path ? op.origin()->metadata.op_name : PlaceOf(op).name,
                   " holds a NaN already.")};
  }
  if (PlaceOfLostEpsilon(found, format) != nullptr) {
    return {
        StrCat("no epsilon survives in ", format.name),
        StrFormat("Its operand becomes 0, and any epsilon below %.1g is 0 in %s too. Do this step "
                  "and keep its state in f32, or use an epsilon of at least %.1g.",
                  format.smallest() / 2, format.name, 2 * format.smallest_normal())};
  }
  const auto factors = [](const Instruction& x) { return lowering::CallsLapack(x, "potrf"); };
  if (found.is_deliberate && FindNear(op, /*looks_back=*/true, factors) != nullptr) {
    return {"not positive definite",
            StrCat("Its matrix is not positive definite in ", format.name,
                   ". Add a little to the diagonal, or use a wider type.")};
  }
  if (found.is_deliberate) {
    return {"fills in NaN",
            "It fills in NaN on purpose, as JAX does for an index that is out of bounds or a "
            "routine that has failed. Check its operands."};
  }
  const int faulty = FaultyOperand(found);
  if (faulty < 0 && op.is(kCustomCall)) {
    return {"gives no finite value",
            IsHostCall(op) ? "The function that it calls gives a value that is not finite."
                           : "Its matrix is singular, or nearly so. Regularize it, or use lstsq."};
  }
  if (faulty < 0 &&
      std::ranges::any_of(found.birth.operands, [](double x) { return std::isinf(x); })) {
    return {"makes a NaN of an infinity",
            "It makes a NaN of an infinity, such as a mask's. Mask with a large finite number, or "
            "select the result and not the operand."};
  }
  if (faulty < 0) return ExplainOverflow(op, format);

  const double value = found.birth.operands[faulty];
  const bool is_root =
      op.is(kRsqrt) || op.is(kPower) || (op.is(kDivide) && BeforeViews(op.operand(1)).is(kSqrt));
  const bool is_slope_at_zero = is_root && value == 0 && IsBackward(op);
  const std::string cause = is_slope_at_zero ? "infinite derivative at 0"
                            : faulty == 1    ? "divides by zero"
                                             : StrFormat("%s of %.3g", Name(op.opcode()), value);
  if (IsHiddenByWhere(op)) {
    return {
        StrCat(cause, ", behind a where"),
        "A where hides this value from the forward pass, but the backward pass multiplies it by "
        "0, which gives NaN. Guard the operand too: where(ok, f(where(ok, x, 1)), 0)."};
  }
  if (is_slope_at_zero) {
    return {cause,
            "The derivative of a root is infinite at 0, so that of a norm is NaN there. Add an "
            "epsilon under the root, as in sqrt(x + 1e-12), or use the squared norm."};
  }
  return {cause, value == 0 ? "Add an epsilon to the operand that is 0, or guard it with a where."
                            : "Its operand is outside the function's domain. Clip it, or mend what "
                              "computes it."};
}

}  // namespace hlojit
