// Elementwise work that is not inline: SLEEF, and helpers that need branches.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/codegen/emit/elements/lanes.h"
#include "hlojit/codegen/plan/target.h"

namespace hlojit {

// Calls a function on one register of lanes at a time. A scalar or a short vector is padded.
Lanes CallByRegister(absl::Span<const Lanes> operands, const Target& target,
                     absl::FunctionRef<llvm::Function*(llvm::FixedVectorType*)> function_for);

// A function without effects, whose parameters and result are `type`. A module gets it only once.
llvm::Function* Helper(llvm::Module& module, absl::string_view name, llvm::Type* type, int arity,
                       absl::FunctionRef<void(llvm::Function&)> emit_body);

// SLEEF's 1 ULP function of that name.
Lanes Sleef(const char* name, absl::Span<const Lanes> operands, const Target& target);

}  // namespace hlojit
