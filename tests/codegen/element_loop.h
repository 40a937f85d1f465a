// Compiles an elementwise computation into a plain loop, with nothing but the ElementEmitter.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "hlojit/codegen/emit/elements/element_emitter.h"
#include "hlojit/codegen/link/jit.h"
#include "hlojit/codegen/link/machine_code.h"
#include "hlojit/hlo/computation.h"
#include "llvm/IR/Module.h"

namespace hlojit {

class ElementLoop {
 public:
  // Takes `lanes` elements at a time; 1 means scalars.
  ElementLoop(const Computation& computation, int lanes, const Target& target)
      : result_shapes_(computation.root()->shape().Leaves()) {
    llvm::LLVMContext context;
    const auto module = NewLlvmModule(context, target);
    Emit(computation, lanes, target, *module);
    MachineCode code = CompileLlvmModule(*module, target, /*with_listings=*/false).value();
    code_ = LoadObjects({std::move(code.object)}, {}, "loop", target).value();
  }

  // `buffers` are the arguments and then the results. `count` is a multiple of the lanes.
  void Run(const void* const* buffers, int64_t count) const {
    reinterpret_cast<void (*)(const void* const*, int64_t)>(code_.entry)(buffers, count);
  }

  std::vector<Literal> Run(const std::vector<Literal>& arguments) const {
    std::vector<Literal> results(result_shapes_.begin(), result_shapes_.end());
    std::vector<const void*> buffers;
    for (const Literal& argument : arguments) buffers.push_back(argument.data());
    for (Literal& result : results) buffers.push_back(result.mutable_data());
    Run(buffers.data(), arguments[0].shape().element_count());
    return results;
  }

 private:
  void Emit(const Computation& computation, int lanes, const Target& target, llvm::Module& module) {
    llvm::IRBuilder<> b(module.getContext());
    auto* function = llvm::Function::Create(
        llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt64Ty()}, false),
        llvm::Function::ExternalLinkage, "loop", module);
    auto* entry = llvm::BasicBlock::Create(b.getContext(), "", function);
    auto* loop = llvm::BasicBlock::Create(b.getContext(), "", function);
    auto* exit = llvm::BasicBlock::Create(b.getContext(), "", function);
    b.SetInsertPoint(entry);
    std::vector<llvm::Value*> buffers;
    while (buffers.size() < computation.parameters().size() + result_shapes_.size()) {
      llvm::Value* slot = b.CreateConstGEP1_64(b.getPtrTy(), function->getArg(0), buffers.size());
      buffers.push_back(b.CreateLoad(b.getPtrTy(), slot));
    }
    b.CreateBr(loop);

    b.SetInsertPoint(loop);
    llvm::PHINode* index = b.CreatePHI(b.getInt64Ty(), 2);
    EmitBody(computation, lanes, target, buffers, index, b);
    llvm::Value* next = b.CreateAdd(index, b.getInt64(lanes));
    index->addIncoming(b.getInt64(0), entry);
    index->addIncoming(next, loop);
    b.CreateCondBr(b.CreateICmpSLT(next, function->getArg(1)), loop, exit);
    b.SetInsertPoint(exit);
    b.CreateRetVoid();
  }

  void EmitBody(const Computation& computation, int lanes, const Target& target,
                const std::vector<llvm::Value*>& buffers, llvm::Value* index,
                llvm::IRBuilder<>& b) {
    ElementEmitter elements(b, target);
    auto buffer = buffers.begin();
    std::vector<llvm::Value*> arguments;
    for (const Instruction* parameter : computation.parameters()) {
      llvm::Type* type = elements.MemoryType(parameter->type());
      llvm::Value* address = b.CreateGEP(type, *buffer++, index);
      if (lanes > 1) type = llvm::FixedVectorType::get(type, lanes);
      llvm::Value* stored = b.CreateAlignedLoad(type, address, llvm::Align(1));
      arguments.push_back(elements.FromMemory(parameter->type(), stored));
    }
    const std::vector<llvm::Value*> results = elements.Apply(computation, arguments);
    for (size_t i = 0; i < results.size(); ++i) {
      const ElementType type = result_shapes_[i].type();
      llvm::Value* address = b.CreateGEP(elements.MemoryType(type), *buffer++, index);
      b.CreateAlignedStore(elements.ToMemory(type, results[i]), address, llvm::Align(1));
    }
  }

  std::vector<Shape> result_shapes_;
  LoadedCode code_;
};

}  // namespace hlojit
