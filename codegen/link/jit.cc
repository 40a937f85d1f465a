#include "hlojit/codegen/link/jit.h"

#include <dlfcn.h>

#include "hlojit/codegen/link/find_target.h"
#include "hlojit/hlo/status.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/Support/MemoryBuffer.h"

namespace hlojit {
namespace {

namespace orc = llvm::orc;

orc::ExecutorSymbolDef Definition(const void* address) {
  return {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
}

// Finds what objects leave undefined in the C library or in SLEEF, which is loaded on first use.
class LibrarySymbols : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState&, orc::LookupKind, orc::JITDylib& library,
                            orc::JITDylibLookupFlags, const orc::SymbolLookupSet& names) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : names) {
      void* handle = RTLD_DEFAULT;
      if ((*name).starts_with("Sleef_")) {
        handle = dlopen(HLOJIT_SLEEF_LIBRARY, RTLD_LAZY);
        if (handle == nullptr) return llvm::createStringError(dlerror());
      }
      if (void* address = dlsym(handle, (*name).str().c_str())) found[name] = Definition(address);
    }
    if (found.empty()) return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};

// ORC's linker and nothing else: LLJIT would also set up a compiler and a platform.
class Linker {
 public:
  explicit Linker(std::unique_ptr<orc::ExecutorProcessControl> process)
      : session_(std::move(process)), layer_(session_), library_(session_.createBareJITDylib("")) {
    session_.setErrorReporter([this](llvm::Error error) { Record(std::move(error)); });
    library_.addGenerator(std::make_unique<LibrarySymbols>());
  }
  ~Linker() { llvm::consumeError(session_.endSession()); }

  void Define(const Symbols& symbols) {
    orc::SymbolMap map;
    for (const auto& [name, address] : symbols) map[session_.intern(name)] = Definition(address);
    if (!map.empty()) Record(library_.define(orc::absoluteSymbols(std::move(map))));
  }

  void Add(const std::string& object) {
    Record(layer_.add(library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
  }

  absl::StatusOr<void*> Link(const std::string& entry) {
    llvm::Expected<orc::ExecutorSymbolDef> symbol = session_.lookup(
        {{&library_, orc::JITDylibLookupFlags::MatchAllSymbols}}, session_.intern(entry));
    Record(symbol.takeError());
    HLOJIT_RETURN_IF_ERROR(status_);
    return symbol->getAddress().toPtr<void*>();
  }

 private:
  // Keeps the first error, of which the later ones are consequences.
  void Record(llvm::Error error) {
    if (!error) return;
    status_.Update(absl::InternalError("cannot link: " + llvm::toString(std::move(error))));
  }

  absl::Status status_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& library_;
};

}  // namespace

absl::StatusOr<LoadedCode> LoadObjects(const std::vector<std::string>& objects,
                                       const Symbols& symbols, const std::string& entry,
                                       const Target& target) {
  HLOJIT_RETURN_IF_ERROR(CheckRunsHere(target));
  auto process = orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  if (!process) return absl::InternalError(llvm::toString(process.takeError()));
  auto linker = std::make_shared<Linker>(std::move(*process));
  linker->Define(symbols);
  for (const std::string& object : objects) linker->Add(object);
  HLOJIT_ASSIGN_OR_RETURN(void* address, linker->Link(entry));
  return LoadedCode{address, std::move(linker)};
}

}  // namespace hlojit
