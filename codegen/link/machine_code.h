// From LLVM IR to machine code. Threads may work on modules of different contexts.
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

// Verifies what the emitters made, and runs a few cheap passes on it.
absl::Status TidyUp(llvm::Module& module, const Target& target);

// LLVM's code generator, set up for one module. Setting it up takes about as long as compiling a
// small function does, and can be done before the module exists.
class BackEnd {
 public:
  // An object file is position-independent.
  enum class Output : bool { kObject, kAssembly };

  explicit BackEnd(const Target& target, Output output = Output::kObject);
  ~BackEnd();

  // Call it once, with a module that is tidied up.
  absl::StatusOr<std::string> Run(llvm::Module& module);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct MachineCode {
  std::string object;
  std::string llvm_listing;
  std::string assembly_listing;
};

// TidyUp, and then a BackEnd.
absl::StatusOr<MachineCode> CompileLlvmModule(llvm::Module& module, const Target& target,
                                              bool with_listings);

}  // namespace hlojit
