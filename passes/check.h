// The evaluator as an oracle: inputs to try, the comparison of results, and checked pipelines.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"
#include "hlojit/passes/pipeline.h"

namespace hlojit {

// What a verified module means: the interpreter's pipeline on a copy, then the evaluator.
// Results of a dynamic size have their true size.
absl::StatusOr<Literal> Interpret(const Module& module, absl::Span<const Literal> arguments,
                                  const ExternalOpHandler& handler = nullptr);

enum class InputKind {
  kOrdinary,  // Floats in [-1, 1), and integers from 0 to 9, which make fair indices and counts.
  kSpecial,   // Half are NaN, infinities, signed zeros, subnormals, extremes or arbitrary bits.
};

// One argument for each of the entry's parameters; a seed gives the same ones on every machine.
std::vector<Literal> MakeInputs(const Module& module, uint64_t seed, InputKind kind);

// Gives ordinary values to the constants that were printed as {...}. Returns how many there were.
int64_t FillElidedConstants(Module& module, uint64_t seed);

// Sets of arguments that are likely to show a wrong rewrite: ordinary ones, special ones and, if
// the module is small, each special value alone.
std::vector<std::vector<Literal>> MakeTrials(const Module& module, uint64_t seed);

// Where bits are not fixed, |actual - expected| may be up to atol + rtol * |expected|.
struct Tolerance {
  // By default 1e-10 for f64, 1e-4 for f32 and 4 ULP for narrower floats, taking the coarsest type
  // that the inexact value has passed through.
  std::optional<double> rtol;
  // By default rtol times the median magnitude in the array, and at least two subnormal steps.
  std::optional<double> atol;
};

// Compares two results of `module`. An array must have the same bits, except that any NaN equals
// any NaN, unless it depends on a transcendental or on the order of a float sum. Returns
// FailedPrecondition, showing the first element that differs.
absl::Status CompareResults(const Module& module, const Literal& expected, const Literal& actual,
                            const Tolerance& tolerance = {});

struct CheckOptions {
  std::optional<std::vector<Literal>> arguments;  // By default, MakeTrials.
  uint64_t seed = 0;
  Tolerance tolerance;
  ExternalOpHandler handler;
  // Passes that no tolerance binds. A narrow sum means its widened form, however far from that the
  // sum as written may stray.
  std::vector<std::string> trusted_passes = {"sum-widening"};
  // Called with the name of each pass whose changes went unchecked for lack of a tolerance.
  std::function<void(absl::string_view)> on_unchecked;
};

// `options`, extended to evaluate `module` after each pass of one run. That run then stops with
// FailedPrecondition at the first pass that changes a result, and shows the inputs and both values.
// A pass that is kChangesValues may change any element within `check.tolerance`, on the arguments
// given or on ordinary ones; if neither part of the tolerance is set, by any amount.
absl::StatusOr<PipelineOptions> WithChecking(const Module& module, PipelineOptions options,
                                             const CheckOptions& check = {});

}  // namespace hlojit
