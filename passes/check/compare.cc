
#include "hlojit/passes/check/compare.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "hlojit/hlo/analysis/exactness.h"
#include "hlojit/hlo/float_bits.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/status.h"

namespace hlojit {
namespace {

// What a value of this type may be off by once it is inexact. Other types add nothing.
double DefaultRtol(ElementType type) {
  type = ComponentType(type);
  if (!IsFloat(type)) return 0;
  if (type == ElementType::kF64) return 1e-10;
  if (type == ElementType::kF32) return 1e-4;
  return std::min(0.5, std::ldexp(4.0, -FormatOf(type).mantissa_bits));
}

// For each leaf of a value, its default rtol: zero where the bits are fixed.
using Slack = std::vector<double>;

double Largest(const Slack& slack) { return slack.empty() ? 0 : std::ranges::max(slack); }

// Follows inexactness through tuples exactly. All that a loop or another caller returns is taken to
// depend on all that goes into it and happens inside it.
class SlackAnalysis {
 public:
  Slack Run(const Module& module) {
    Slack result;
    for (const Computation* computation : CalleesFirst({module.entry()})) {
      std::vector<Slack> slack(computation->id_limit());
      Summary summary;
      for (const Instruction* instruction : computation->PostOrder()) {
        slack[instruction->id()] = Of(*instruction, slack);
        summary.own = std::max(summary.own, Largest(slack[instruction->id()]));
        summary.coarsest = std::max(summary.coarsest, CoarsestIn(*instruction));
      }
      summaries_[computation] = summary;
      result = slack[computation->root()->id()];
    }
    return result;
  }

 private:
  struct Summary {
    double own = 0;       // The slack that arises inside.
    double coarsest = 0;  // The slack that an inexact value can gain inside.
  };

  double CoarsestIn(const Instruction& instruction) {
    double coarsest = DefaultRtol(instruction.type());
    if (instruction.is(Opcode::kReducePrecision)) {
      const int bits = std::min(instruction.attrs<ReducePrecisionAttrs>().mantissa_bits, 64);
      coarsest = std::max(coarsest, std::ldexp(1.0, -bits));
    }
    for (const Computation* callee : instruction.callees()) {
      coarsest = std::max(coarsest, summaries_[callee].coarsest);
    }
    return coarsest;
  }

  Slack Of(const Instruction& instruction, const std::vector<Slack>& known) {
    if (instruction.is(Opcode::kTuple)) {
      Slack all;
      for (const Instruction* operand : instruction.operands()) {
        all.insert(all.end(), known[operand->id()].begin(), known[operand->id()].end());
      }
      return all;
    }
    const std::vector<Shape> leaves = instruction.shape().Leaves();
    if (instruction.is(Opcode::kGetTupleElement)) {
      const Instruction& tuple = *instruction.operand(0);
      const auto first = known[tuple.id()].begin() +
                         tuple.shape().LeavesBefore(instruction.attrs<TupleIndexAttrs>().index);
      return Slack(first, first + leaves.size());
    }
    double inherited = 0;
    for (const Instruction* operand : instruction.operands()) {
      inherited = std::max(inherited, Largest(known[operand->id()]));
    }
    for (const Computation* callee : instruction.callees()) {
      inherited = std::max(inherited, summaries_[callee].own);
    }
    if (inherited == 0 && HasFixedBits(instruction)) return Slack(leaves.size());
    Slack slack;
    const double shared = std::max(inherited, CoarsestIn(instruction));
    for (const Shape& leaf : leaves) slack.push_back(std::max(shared, DefaultRtol(leaf.type())));
    return slack;
  }

  absl::flat_hash_map<const Computation*, Summary> summaries_;
};

int ComponentsPerElement(const Shape& shape) { return IsComplex(shape.type()) ? 2 : 1; }

// The modulus, for a complex element: its smaller component is only as accurate as the larger.
long double Magnitude(const Literal& array, int64_t element) {
  if (!IsComplex(array.shape().type())) return std::abs(array.Number(element));
  return std::hypot(array.Number(2 * element), array.Number(2 * element + 1));
}

double MedianMagnitude(const Literal& array) {
  std::vector<double> magnitudes;
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    const double magnitude = Magnitude(array, i);
    if (magnitude != 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + magnitudes.size() / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

// Sums cancel; and among subnormals, an error of 2 ULP is not small relative to the value.
double DefaultAtol(const Literal& expected, double rtol) {
  const ElementType type = ComponentType(expected.shape().type());
  const double two_ulp = IsFloat(type) && rtol > 0 ? DecodeFloat(type, 2) : 0;
  return std::max(rtol * MedianMagnitude(expected), two_ulp);
}

struct Allowance {
  double rtol;
  double atol;
};

// The elements that differ by more than is allowed. With no allowance, only NaNs may differ.
std::vector<int64_t> FindDifferences(const Literal& expected, const Literal& actual,
                                     const std::optional<Allowance>& allowed) {
  const int components = ComponentsPerElement(expected.shape());
  std::vector<int64_t> differing;
  for (int64_t i = 0; i < expected.shape().element_count() * components; ++i) {
    if (expected.Bits(i) == actual.Bits(i)) continue;
    const long double want = expected.Number(i);
    const long double got = actual.Number(i);
    if (std::isnan(want) && std::isnan(got)) continue;
    const int64_t element = i / components;
    if (allowed && std::isfinite(want) &&
        std::abs(got - want) <= allowed->atol + allowed->rtol * Magnitude(expected, element)) {
      continue;
    }
    if (differing.empty() || differing.back() != element) differing.push_back(element);
  }
  return differing;
}

std::string IndexText(DimSpan dims, int64_t element) {
  DimVector index(dims.size());
  for (size_t d = dims.size(); d-- > 0; element /= dims[d]) index[d] = element % dims[d];
  return dims.empty() ? "" : absl::StrCat(" at [", absl::StrJoin(index, ","), "]");
}

}  // namespace

std::string ElementText(const Literal& array, int64_t element) {
  Literal scalar{Shape(array.shape().type())};
  const int components = ComponentsPerElement(array.shape());
  for (int i = 0; i < components; ++i) scalar.SetBits(i, array.Bits(element * components + i));
  return ToString(scalar);
}

Comparer::Comparer(const Module& lowered, const Tolerance& tolerance)
    : slack_(SlackAnalysis().Run(lowered)), tolerance_(tolerance) {}

std::optional<Mismatch> Comparer::Compare(const Literal& expected, const Literal& actual) const {
  if (expected.shape() != actual.shape()) {
    return Mismatch{absl::StrCat("the result is ", actual.shape().ToString(), ", expected ",
                                 expected.shape().ToString())};
  }
  const std::vector<Literal> want = expected.Leaves();
  const std::vector<Literal> got = actual.Leaves();
  HLOJIT_CHECK(want.size() <= slack_.size());  // The lowered module may also return sizes.
  for (size_t leaf = 0; leaf < want.size(); ++leaf) {
    if (want[leaf] == got[leaf]) continue;
    std::optional<Allowance> allowed;
    if (slack_[leaf] > 0 || tolerates_everywhere_) {
      const double rtol = tolerance_.rtol.value_or(slack_[leaf]);
      allowed = {rtol, tolerance_.atol.value_or(DefaultAtol(want[leaf], rtol))};
    }
    const auto differing = FindDifferences(want[leaf], got[leaf], allowed);
    if (differing.empty()) continue;
    const Shape& shape = want[leaf].shape();
    const int64_t first = differing.front();
    const std::string rule = allowed
                                 ? absl::StrFormat("rtol %g, atol %g", allowed->rtol, allowed->atol)
                                 : "the bits are fixed";
    return Mismatch{absl::StrFormat("result %d, %s, is %s%s, expected %s (%d of %d differ; %s)",
                                    leaf, shape.ToString(), ElementText(got[leaf], first),
                                    IndexText(shape.dims(), first), ElementText(want[leaf], first),
                                    differing.size(), shape.element_count(), rule),
                    shape.dims(), first};
  }
  return std::nullopt;
}

}  // namespace hlojit
