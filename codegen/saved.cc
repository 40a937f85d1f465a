#include "hlojit/codegen/saved.h"

#include <utility>

#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/link/saved_format.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"

namespace hlojit {

absl::StatusOr<std::string> SaveExecutable(const Executable& executable) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<std::string> {
    const CompiledProgram& program = executable.program();
    if (program.image == nullptr) return InvalidArgument("only what Compile made can be saved");
    return WriteSaved(program);
  });
}

absl::StatusOr<Executable> LoadExecutable(absl::string_view bytes, const CompileOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Executable> {
    CompiledProgram program;
    ProgramImage image;
    HLOJIT_ASSIGN_OR_RETURN(const bool has_code, ReadSaved(bytes, program, image));
    const bool lacks_pauses = options.pausable_loops && program.has_loops && !program.can_pause;
    if (has_code && !lacks_pauses && CheckRunsHere(image.target).ok()) {
      return Link(std::move(image), std::move(program), options);
    }
    HLOJIT_ASSIGN_OR_RETURN(CompileInputs::Contents again, image.inputs.Read(options));
    const absl::StatusOr<Target> named = FindTarget(again.options.cpu);
    if (!named.ok() || !CheckRunsHere(*named).ok()) again.options.cpu.clear();
    return Compile(again.module, again.options);
  });
}

}  // namespace hlojit
