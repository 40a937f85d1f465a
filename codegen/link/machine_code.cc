#include "hlojit/codegen/link/machine_code.h"

#include <algorithm>
#include <optional>

#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/link/widen_vectors.h"
#include "hlojit/hlo/status.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Pass.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace hlojit {
namespace {

// Back-end passes that we do without, each of which costs time to set up even with nothing to do.
constexpr llvm::StringLiteral kSkippedPasses[] = {
    // On the loops that we emit, these make no measurable difference to the speed.
    "Loop Strength Reduction",
    "Canonicalize Freeze Instructions in Loops",
    "Constant Hoisting",
    "Early If-Conversion",
    "Early Tail Duplication",
    "Machine InstCombiner",
    "X86 cmov Conversion",
    "X86 Avoid Store Forwarding Blocks",
    "Live Range Shrink",
    "PostRA Machine Sink",
    "Shrink Wrapping analysis",
    // For constructs that we never emit.
    "Lower AMX intrinsics",
    "Lower AMX type for load/store",
    "Tile Register Pre-configure",
    "X86 Lower Tile Copy",
    "Merge contiguous icmps into a memcmp",
    "Expand memcmp() to load/stores",
    "Partially inline calls to library functions",
    "Replace intrinsics with calls to vector library",
    "X86 Partial Reduction",
    "Exception handling preparation",
    "ObjC ARC contraction",
    "Fixup Statepoint Caller Saved",
    "StackMap Liveness Analysis",
    "X86 Optimize Call Frame",
    // For hardening, instrumentation and debugging, which we do not ask for.
    "Safe Stack instrumentation pass",
    "X86 speculative load hardening",
    "X86 Load Value Injection (LVI) Load Hardening",
    "Remove Redundant DEBUG_VALUE analysis",
    "Live DEBUG_VALUE analysis",
    "Stack Frame Layout Analysis",
    // These undo the emitter's interleaving of independent vectors, which costs up to a fifth of a
    // kernel's speed.
    "Machine Instruction Scheduler",
    "Post RA top-down list latency scheduler",
};

// Leaves out kSkippedPasses. LLVM's own switches for them would affect the whole process.
class LeanPassManager : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    if (llvm::is_contained(kSkippedPasses, pass->getPassName())) {
      delete pass;
    } else {
      PassManager::add(pass);
    }
  }
};

// Keeps the errors that LLVM would otherwise print before exiting.
class ErrorCollector : public llvm::DiagnosticHandler {
 public:
  explicit ErrorCollector(std::string& errors) : stream_(errors) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() == llvm::DS_Error) {
      llvm::DiagnosticPrinterRawOStream printer(stream_);
      diagnostic.print(printer);
    }
    return true;
  }

 private:
  llvm::raw_string_ostream stream_;
};

std::unique_ptr<llvm::TargetMachine> NewMachine(const Target& target) {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      BackEndFor(target.triple)
          .createTargetMachine(llvm::Triple(target.triple), target.cpu, target.features, options,
                               llvm::Reloc::PIC_, llvm::CodeModel::Small,
                               llvm::CodeGenOptLevel::Default));
}

void SetAttributes(llvm::Function& function) {
  function.setDoesNotThrow();
  if (function.isDeclaration()) return;
  // LLVM otherwise splits 512-bit vectors in two on Intel's processors.
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("min-legal-vector-width", "512");
  function.addFnAttr("probe-stack", "inline-asm");
  // Or a spilled vector may straddle two cache lines, depending on the caller's stack.
  function.addFnAttr(
      llvm::Attribute::getWithStackAlignment(function.getContext(), llvm::Align(64)));
}

// The emitters vectorize, unroll and hoist by themselves, so all that is left is to tidy up.
void Optimize(llvm::Module& module, const llvm::TargetMachine& machine) {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.add(llvm::createDeadCodeEliminationPass());
  passes.run(module);
}

std::string RunBackEnd(llvm::Module& module, llvm::TargetMachine& machine,
                       llvm::CodeGenFileType type) {
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    LeanPassManager passes;
    HLOJIT_CHECK(!machine.addPassesToEmitFile(passes, stream, nullptr, type));
    passes.run(module);
  }
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::unique_ptr<llvm::Module> NewLlvmModule(llvm::LLVMContext& context, const Target& target) {
  auto module = std::make_unique<llvm::Module>("hlojit", context);
  module->setTargetTriple(llvm::Triple(target.triple));
  module->setDataLayout(module->getTargetTriple().computeDataLayout());
  return module;
}

absl::StatusOr<MachineCode> CompileLlvmModule(llvm::Module& module, const Target& target,
                                              bool with_listings) {
  std::string errors;
  if (llvm::raw_string_ostream stream(errors); llvm::verifyModule(module, &stream)) {
    return absl::InternalError("generated invalid LLVM IR: " + errors);
  }
  llvm::LLVMContext& context = module.getContext();
  std::unique_ptr<llvm::DiagnosticHandler> previous_handler = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(errors));

  const std::unique_ptr<llvm::TargetMachine> machine = NewMachine(target);
  std::ranges::for_each(module, SetAttributes);
  if (target.unit != VectorUnit::kAvx512) std::ranges::for_each(module, WidenMasks);
  Optimize(module, *machine);
  std::ranges::for_each(module, PadVectorsBetweenBlocks);
  MachineCode code;
  if (with_listings) {
    llvm::raw_string_ostream(code.llvm_listing) << module;
    code.assembly_listing =
        RunBackEnd(*llvm::CloneModule(module), *machine, llvm::CodeGenFileType::AssemblyFile);
  }
  code.object = RunBackEnd(module, *machine, llvm::CodeGenFileType::ObjectFile);

  context.setDiagnosticHandler(std::move(previous_handler));
  if (!errors.empty()) return absl::InternalError("LLVM's back end failed: " + errors);
  return code;
}

}  // namespace hlojit
