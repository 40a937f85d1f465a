#include "hlojit/codegen/link/image.h"

#include <algorithm>

#include "hlojit/codegen/emit/program_emitter.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/link/jit.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/plans/exchange_plan.h"
#include "hlojit/runtime/routines/copy.h"
#include "hlojit/runtime/routines/fft.h"
#include "hlojit/runtime/routines/gemm/gemm.h"
#include "hlojit/runtime/routines/host_call.h"
#include "hlojit/runtime/routines/lapack.h"
#include "hlojit/runtime/routines/launch.h"
#include "hlojit/runtime/routines/linalg/linalg.h"
#include "hlojit/runtime/routines/seed.h"
#include "hlojit/runtime/routines/sort.h"
#include "hlojit/runtime/routines/sparse.h"
#include "hlojit/runtime/routines/tridiagonal.h"
#include "llvm/Config/llvm-config.h"

extern "C" const char hlojit_sources[];  // From cmake/fingerprint.cmake.

namespace hlojit {
namespace {

// Every routine that compiled code may call.
Symbols Routines() {
  using namespace gemm;    // NOLINT(google-build-using-namespace): a symbol has no namespace.
  using namespace linalg;  // NOLINT(google-build-using-namespace)
#define HLOJIT_ROUTINE(name)                      \
  {                                               \
    #name, reinterpret_cast<const void*>(&(name)) \
  }
  return {
      HLOJIT_ROUTINE(hlojit_launch),
      HLOJIT_ROUTINE(hlojit_copy),
      HLOJIT_ROUTINE(hlojit_fft),
      HLOJIT_ROUTINE(hlojit_lapack),
      HLOJIT_ROUTINE(hlojit_seed),
      HLOJIT_ROUTINE(hlojit_sort),
      HLOJIT_ROUTINE(hlojit_top_k),
      HLOJIT_ROUTINE(hlojit_gemm_baseline),
      HLOJIT_ROUTINE(hlojit_host_call),
      HLOJIT_ROUTINE(hlojit_exchange),
      HLOJIT_ROUTINE(hlojit_device_id),
      HLOJIT_ROUTINE(hlojit_stops),
      HLOJIT_ROUTINE(hlojit_linalg_baseline),
      HLOJIT_ROUTINE(hlojit_tridiagonal),
      HLOJIT_ROUTINE(hlojit_sparse_product),
#ifdef __x86_64__
      HLOJIT_ROUTINE(hlojit_gemm_avx2),
      HLOJIT_ROUTINE(hlojit_gemm_avx512),
      HLOJIT_ROUTINE(hlojit_linalg_avx2),
      HLOJIT_ROUTINE(hlojit_linalg_avx512),
#endif
  };
#undef HLOJIT_ROUTINE
}

// Gives `program` an entry that does what a generated one would.
absl::Status LinkRoutines(CompiledProgram& program) {
  const Symbols known = Routines();
  std::vector<StageFunction> functions;
  for (const std::string& name : program.image->routines) {
    const auto found = std::ranges::find(known, name, &Symbols::value_type::first);
    if (found == known.end()) return absl::InternalError("cannot link: no routine " + name);
    functions.push_back(reinterpret_cast<StageFunction>(const_cast<void*>(found->second)));
  }
  program.entry = [functions = std::move(functions), data = program.image->data.data(),
                   count = std::ssize(program.kernels)](const void* const* arguments,
                                                        void* const* results, void* scratch,
                                                        RunContext* context) {
    const Frame frame = {arguments, results, static_cast<std::byte*>(scratch),
                         context,   data,    functions.data()};
    return hlojit_launch(&frame, 0, count);
  };
  return CheckRunsHere(program.image->target);
}

absl::Status LinkCode(CompiledProgram& program) {
  Symbols symbols = Routines();
  symbols.emplace_back(kDataSymbol, program.image->data.data());
  HLOJIT_ASSIGN_OR_RETURN(LoadedCode loaded, LoadObjects(program.image->objects, symbols,
                                                         kEntrySymbol, program.image->target));
  program.entry = reinterpret_cast<EntryFunction>(loaded.entry);
  program.code = std::move(loaded.owner);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Executable> Link(ProgramImage image, CompiledProgram program,
                                const CompileOptions& options) {
  HLOJIT_RETURN_IF_ERROR(CheckBound(program.host_call_sites, options.custom_calls));
  program.custom_calls = options.custom_calls;
  program.threads = options.threads;
  for (const std::string& object : image.objects) program.code_bytes += std::ssize(object);
  program.image = std::make_shared<ProgramImage>(std::move(image));
  HLOJIT_RETURN_IF_ERROR(program.image->objects.empty() ? LinkRoutines(program)
                                                        : LinkCode(program));
  return Executable(std::make_shared<CompiledProgram>(std::move(program)));
}

std::string BuildName() { return absl::StrCat(hlojit_sources, " with LLVM " LLVM_VERSION_STRING); }

}  // namespace hlojit
