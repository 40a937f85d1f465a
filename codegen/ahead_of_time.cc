#include "hlojit/codegen/ahead_of_time.h"

#include "hlojit/codegen/emit/program_emitter.h"
#include "hlojit/codegen/link/find_target.h"
#include "hlojit/codegen/link/model_header.h"
#include "hlojit/codegen/translate.h"
#include "hlojit/hlo/exceptions_to_status.h"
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
void EmitProgram(llvm::Module& module, const Translation& t) {
  const Literal& data = t.tables.data;
  const llvm::StringRef bytes(reinterpret_cast<const char*>(data.data()), data.shape().byte_size());
  DefineConstant(module, kDataSymbol,
                 llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false));
  EmitEntry(module, t.target, t.program, t.tables);
  for (const LaunchTables::Function& function : t.tables.functions) {
    if (!std::holds_alternative<RoutineCall>(function.stage->code)) {
      EmitStage(module, t.target, function);
    }
  }
  for (llvm::GlobalObject& global : module.global_objects()) {
    if (!global.isDeclaration()) global.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

void EmitModel(llvm::Module& module, const Translation& t, const std::string& symbol) {
  llvm::IRBuilder<> b(module.getContext());
  const CompiledProgram& program = t.description;
  const std::array<llvm::Constant*, sizeof(hlojit_aot_model) / sizeof(int64_t)> fields = {
      module.getFunction(kEntrySymbol),
      b.CreateGlobalString(t.target.cpu, "cpu", 0, &module),
      module.getOrInsertGlobal(hlojit_aot_runtime, b.getInt8Ty()),
      b.getInt64(t.target.needs),
      module.getNamedGlobal(kDataSymbol),
      b.getInt64(program.uses_threads),
      b.getInt64(program.flushes_subnormals)};
  DefineConstant(module, symbol, llvm::ConstantStruct::getAnon(fields));
}

}  // namespace

absl::StatusOr<ObjectFile> CompileAheadOfTime(const Module& module, absl::string_view name,
                                              const CompileOptions& options) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<ObjectFile> {
    HLOJIT_RETURN_IF_ERROR(CheckModelName(name));
    HLOJIT_ASSIGN_OR_RETURN(Target target, FindTarget(options.cpu));
    HLOJIT_ASSIGN_OR_RETURN(const Translation t,
                            PlanTranslation(module, std::move(target), options));
    if (!t.description.host_call_sites.empty()) {
      return Unimplemented("an object file cannot make the host's custom call \"",
                           t.description.host_call_sites[0].target, "\"");
    }
    if (t.description.device_count > 1) {
      return Unimplemented("an object file cannot run on several devices");
    }
    const DefaultFloatEnvironment environment;
    llvm::LLVMContext context;
    const std::unique_ptr<llvm::Module> code = NewLlvmModule(context, t.target);
    EmitProgram(*code, t);
    EmitModel(*code, t, ModelSymbol(name));
    HLOJIT_ASSIGN_OR_RETURN(MachineCode machine, CompileLlvmModule(*code, t.target, false));
    return ObjectFile{
        std::move(machine.object),
        ModelHeader(name, t.description, absl::StrCat(t.target.cpu, " on ", t.target.triple))};
  });
}

}  // namespace hlojit
