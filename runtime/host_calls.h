// Custom calls that the host implements.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/hlo/evaluator.h"
#include "hlojit/runtime/array_view.h"

namespace hlojit {

// One run of a `custom-call` instruction. All of it is valid only until the function returns.
struct CustomCall {
  // Tuples are flattened depth first, and tokens are left out.
  absl::Span<const ArrayView> operands;
  // To be filled. They overlap neither each other nor an operand. One that the instruction's
  // `output_to_operand_aliasing` pairs with an operand starts as a copy of it.
  absl::Span<const MutableArrayView> results;
  absl::string_view config;  // The instruction's `backend_config`.
};

// Runs on the thread that called Run, so on several at once if they run one executable. An error
// or an exception ends the run, which returns it as a status.
//
// Calls with `custom_call_has_side_effect=true` all happen, in the module's order. Others count as
// pure functions, which may be merged, moved or dropped.
using CustomCallFunction = std::function<absl::Status(const CustomCall&)>;

// By `custom_call_target`.
using CustomCalls = std::map<std::string, CustomCallFunction, std::less<>>;

// Whether it is a custom call whose target is not built in, so that the host has to implement it.
bool IsHostCall(const Instruction& op);

// For Interpret and Evaluate: runs these calls, the built-in ones and FFT. `seed` is for `rng`.
ExternalOpHandler InterpreterHandler(CustomCalls calls = {}, uint64_t seed = 0);

}  // namespace hlojit
