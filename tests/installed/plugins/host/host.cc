// A host that compiles -0.0 + 0.0 with the passes of the plugin that it is given, and runs it.
#include <iostream>
#include <vector>

#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/passes/plugin.h"

int main(int argc, char** argv) {
  hlojit::CompileOptions options;
  if (argc > 1) options.pipeline.extra_passes = hlojit::LoadPlugin(argv[1]).value();
  const hlojit::Module module =
      hlojit::ParseModule("e { y = add(f32[] parameter(0), f32[] constant(0)) }").value();
  const std::vector arguments = {hlojit::Literal::Scalar(hlojit::ElementType::kF32, -0.0)};
  const hlojit::Executable executable = hlojit::Compile(module, options).value();
  std::cout << "sum " << executable.Run(arguments).value()[0].Number(0) << "\n";
}
