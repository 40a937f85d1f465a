// Builds a module without text: one step of Newton's method for square roots. Then calls it in a
// loop, in place and without allocating.
#include <iostream>
#include <vector>

#include "hlojit/hlojit.h"

// (guess, square) -> (guess + square / guess) / 2
static hlojit::Module BuildNewtonStep(int64_t count) {
  const hlojit::Shape shape(hlojit::ElementType::kF64, {count});
  hlojit::Module module;
  hlojit::Builder b(*module.AddComputation("newton_step"));
  hlojit::Instruction* guess = b.Parameter(shape, "guess");
  hlojit::Instruction* square = b.Parameter(shape, "square");
  hlojit::Instruction* sum = b.Add(guess, b.Divide(square, guess));
  module.set_entry(b.Finish(b.Multiply(sum, b.Splat(shape, 0.5))));
  return module;
}

static absl::Status Run() {
  const std::vector<double> squares = {2, 9, 100};
  std::vector<double> roots(squares.size(), 1);
  const hlojit::Module module = BuildNewtonStep(std::ssize(squares));
  std::cout << hlojit::ToString(module);

  hlojit::CompileOptions options;
  options.donations = {{.argument = 0, .result = 0}};
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Executable step, hlojit::Compile(module, options));
  HLOJIT_ASSIGN_OR_RETURN(hlojit::PreparedCall call, step.Prepare());
  for (int i = 0; i < 10; ++i) {
    HLOJIT_RETURN_IF_ERROR(call.Run({roots.data(), squares.data()}, {roots.data()}));
  }
  std::cout << "roots = " << roots[0] << ", " << roots[1] << ", " << roots[2] << "\n";
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
