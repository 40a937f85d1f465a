// From LLVM IR to machine code.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "hlojit/codegen/plan/target.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace hlojit {

// An empty module, with the target's triple and data layout.
std::unique_ptr<llvm::Module> NewLlvmModule(llvm::LLVMContext& context, const Target& target);

struct MachineCode {
  std::string object;  // A position-independent object file.
  std::string llvm_listing;
  std::string assembly_listing;
};

// Runs a few cheap passes and LLVM's back end. Threads may compile modules of different contexts.
absl::StatusOr<MachineCode> CompileLlvmModule(llvm::Module& module, const Target& target,
                                              bool with_listings);

}  // namespace hlojit
