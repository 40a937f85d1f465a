#include "hlojit/codegen/link/model_object.h"

#include "hlojit/codegen/emit/program_emitter.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/routines/aot_model.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace hlojit {
namespace {

llvm::GlobalVariable* DefineConstant(llvm::Module& module, llvm::StringRef symbol,
                                     llvm::Constant* value) {
  auto* global = new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::ExternalLinkage, value, symbol);
  global->setAlignment(llvm::Align(64));
  return global;
}

// Everything is internal, so that any number of models link into one program.
void EmitProgram(llvm::Module& module, const Target& target, const Program& program,
                 const LaunchTables& tables) {
  const Literal& data = tables.data;
  const llvm::StringRef bytes(reinterpret_cast<const char*>(data.data()), data.shape().byte_size());
  DefineConstant(module, kDataSymbol,
                 llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false));
  EmitEntry(module, target, program, tables);
  for (const LaunchTables::Function& function : tables.functions) {
    if (!std::holds_alternative<RoutineCall>(function.stage->code)) {
      EmitStage(module, target, function);
    }
  }
  for (llvm::GlobalObject& global : module.global_objects()) {
    if (!global.isDeclaration()) global.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

void EmitModel(llvm::Module& module, const Target& target, const CompiledProgram& program,
               const std::string& symbol) {
  llvm::IRBuilder<> b(module.getContext());
  const std::array<llvm::Constant*, sizeof(hlojit_aot_model) / sizeof(int64_t)> fields = {
      module.getFunction(kEntrySymbol),
      b.CreateGlobalString(target.cpu, "cpu", 0, &module),
      module.getOrInsertGlobal(hlojit_aot_runtime, b.getInt8Ty()),
      b.getInt64(target.needs),
      module.getNamedGlobal(kDataSymbol),
      b.getInt64(program.uses_threads),
      b.getInt64(program.flushes_subnormals)};
  DefineConstant(module, symbol, llvm::ConstantStruct::getAnon(fields));
}

}  // namespace

absl::StatusOr<std::string> CompileModelObject(const Target& target, const Program& program,
                                               const LaunchTables& tables,
                                               const CompiledProgram& description,
                                               const std::string& symbol) {
  const DefaultFloatEnvironment environment;
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = NewLlvmModule(context, target);
  EmitProgram(*module, target, program, tables);
  EmitModel(*module, target, description, symbol);
  HLOJIT_ASSIGN_OR_RETURN(MachineCode code, CompileLlvmModule(*module, target, false));
  return std::move(code.object);
}

}  // namespace hlojit
