// A plugin with a wrong rewrite, for the tools to find.
#include "hlojit/hlo/match.h"
#include "hlojit/passes/plugin.h"
#include "hlojit/passes/rewriter.h"

namespace hlojit {
namespace {

// -0.0 + 0.0 is +0.0.
Instruction* DropZero(Instruction& add, Builder&) {
  Instruction* x = nullptr;
  return Match(add, m::Add(m::Any(&x), m::Splat(0))) ? x : nullptr;
}

absl::StatusOr<bool> DropAddedZeros(Module& module) { return RewriteOnce(module, {DropZero}); }

}  // namespace
}  // namespace hlojit

HLOJIT_PLUGIN({"drop-zeros", hlojit::DropAddedZeros, "Rewrites x + 0.0 to x", 0,
               hlojit::Before("simplify", "any place will do")});
