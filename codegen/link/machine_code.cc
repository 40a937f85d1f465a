#include "hlojit/codegen/link/machine_code.h"

#include <algorithm>
#include <optional>

#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/link/widen_vectors.h"
#include "hlojit/hlo/status.h"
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
    "Optimize machine instruction PHIs",
    "Machine Common Subexpression Elimination",
    "Machine code sinking",
    "Machine Copy Propagation Pass",
    "Machine Loop Invariant Code Motion",  // The one after register allocation.
    "Machine Late Instructions Cleanup Pass",
    "Control Flow Optimizer",
    "Tail Duplication",
    "X86 Domain Reassignment Pass",
    "X86 Execution Dependency Fix",
    "X86 Fixup Vector Constants",
    "X86 LEA Optimize",
    "X86 LEA Fixup",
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
  // Given VBMI's byte permutations, LLVM 22 loops forever on some shuffles.
  std::string features = target.features;
  if (target.unit >= VectorUnit::kAvx512)
    features += features.empty() ? "-avx512vbmi" : ",-avx512vbmi";
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      BackEndFor(target.triple)
          .createTargetMachine(llvm::Triple(target.triple), target.cpu, features, options,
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

// LLVM builds its tables for a processor when it meets the first function, which is this one.
void BuildSubtarget(const llvm::TargetMachine& machine) {
  llvm::LLVMContext context;
  llvm::Module module("", context);
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
                             llvm::Function::ExternalLinkage, "", module);
  llvm::BasicBlock::Create(context, "", function);
  SetAttributes(*function);
  machine.getSubtargetImpl(*function);
}

}  // namespace

std::unique_ptr<llvm::Module> NewLlvmModule(llvm::LLVMContext& context, const Target& target) {
  auto module = std::make_unique<llvm::Module>("hlojit", context);
  module->setTargetTriple(llvm::Triple(target.triple));
  module->setDataLayout(module->getTargetTriple().computeDataLayout());
  return module;
}

// The emitters vectorize, unroll and hoist by themselves, so little is left to do.
absl::Status TidyUp(llvm::Module& module, const Target& target) {
  std::string errors;
  if (llvm::raw_string_ostream stream(errors); llvm::verifyModule(module, &stream)) {
    return absl::InternalError("generated invalid LLVM IR: " + errors);
  }
  std::ranges::for_each(module, SetAttributes);
  for (llvm::Function& function : module) WidenMasks(function, target.unit >= VectorUnit::kAvx512);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.add(llvm::createDeadCodeEliminationPass());
  passes.run(module);
  if (target.is_x86) std::ranges::for_each(module, WidenOddByteShuffles);
  std::ranges::for_each(module, PadVectorsBetweenBlocks);
  return absl::OkStatus();
}

struct BackEnd::Impl {
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream stream{bytes};
  LeanPassManager passes;
};

BackEnd::BackEnd(const Target& target, Output output) : impl_(std::make_unique<Impl>()) {
  impl_->machine = NewMachine(target);
  BuildSubtarget(*impl_->machine);
  const llvm::CodeGenFileType type = output == Output::kObject
                                         ? llvm::CodeGenFileType::ObjectFile
                                         : llvm::CodeGenFileType::AssemblyFile;
  HLOJIT_CHECK(!impl_->machine->addPassesToEmitFile(impl_->passes, impl_->stream, nullptr, type));
}

BackEnd::~BackEnd() = default;

absl::StatusOr<std::string> BackEnd::Run(llvm::Module& module) {
  std::string errors;
  llvm::LLVMContext& context = module.getContext();
  std::unique_ptr<llvm::DiagnosticHandler> previous_handler = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(errors));
  impl_->passes.run(module);
  context.setDiagnosticHandler(std::move(previous_handler));
  if (!errors.empty()) return absl::InternalError("LLVM's back end failed: " + errors);
  return std::string(impl_->bytes.begin(), impl_->bytes.end());
}

absl::StatusOr<MachineCode> CompileLlvmModule(llvm::Module& module, const Target& target,
                                              bool with_listings) {
  HLOJIT_RETURN_IF_ERROR(TidyUp(module, target));
  MachineCode code;
  if (with_listings) {
    llvm::raw_string_ostream(code.llvm_listing) << module;
    BackEnd printer(target, BackEnd::Output::kAssembly);
    HLOJIT_ASSIGN_OR_RETURN(code.assembly_listing, printer.Run(*llvm::CloneModule(module)));
  }
  HLOJIT_ASSIGN_OR_RETURN(code.object, BackEnd(target).Run(module));
  return code;
}

}  // namespace hlojit
