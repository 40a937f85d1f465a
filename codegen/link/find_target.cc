#include "hlojit/codegen/link/find_target.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/strings/str_join.h"
#include "hlojit/hlo/status.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace hlojit {
namespace {

constexpr char kX86[] = "x86_64-unknown-linux-gnu";
constexpr char kArm[] = "aarch64-unknown-linux-gnu";

std::unique_ptr<llvm::MCSubtargetInfo> Subtarget(const std::string& triple,
                                                 const std::string& cpu) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      BackEndFor(triple).createMCSubtargetInfo(llvm::Triple(triple), cpu, ""));
}

// Where this processor differs from the model that it is named after. LLVM parses the list several
// times for each module, so a full one would cost a tenth of a small compilation.
std::vector<std::string> HostFeatures(const llvm::MCSubtargetInfo& model) {
  llvm::StringSet<> usual;
  for (const auto& feature : model.getEnabledProcessorFeatures()) {
    usual.insert(feature.Key);
  }
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    // In virtual machines LLVM can disagree with the check that code has to pass before it runs, as
    // over AVX512-BF16. That check decides.
    const std::string name = feature.first().str();
    const CpuFeatures checked = CpuFeatureNamed(name.c_str());
    const bool is_present = checked != 0 ? MissingCpuFeatures(checked) == 0 : feature.second;
    if (is_present != usual.contains(name)) features.push_back((is_present ? "+" : "-") + name);
  }
  // Turning a feature off also turns off those that imply it, so the "-" ones go last.
  std::ranges::sort(features);
  return features;
}

absl::Status UnknownProcessor(const std::string& cpu) {
  return InvalidArgument("unknown 64-bit processor '", cpu, "'; use LLVM's name for it, such as ",
                         "x86-64-v2, x86-64-v3, x86-64-v4, znver4, aarch64 or neoverse-v1");
}

absl::StatusOr<Target> NameTarget(const std::string& cpu) {
  if (cpu.empty()) {
    return Target{.triple = llvm::sys::getProcessTriple(),
                  .cpu = llvm::sys::getHostCPUName().str(),
                  .is_host = true};
  }
  if (cpu == "aarch64") return Target{.triple = kArm, .cpu = "generic"};
  for (const char* triple : {kX86, kArm}) {
    // Asking for a processor that it does not know makes LLVM print a warning.
    if (Subtarget(triple, "")->isCPUStringValid(cpu)) return Target{.triple = triple, .cpu = cpu};
  }
  return UnknownProcessor(cpu);
}

const llvm::Target& StartBackEnd(const char* triple, std::initializer_list<void (*)()> parts) {
  // LLVM's registry takes no lock.
  static std::mutex registry;
  const std::scoped_lock lock(registry);
  for (void (*start)() : parts) start();
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
}

}  // namespace

const llvm::Target& BackEndFor(const std::string& triple) {
  if (llvm::Triple(triple).isX86()) {
    static const llvm::Target& x86 =
        StartBackEnd(kX86, {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target,
                            LLVMInitializeX86TargetMC, LLVMInitializeX86AsmPrinter});
    return x86;
  }
  static const llvm::Target& arm =
      StartBackEnd(kArm, {LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
                          LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter});
  return arm;
}

absl::StatusOr<Target> FindTarget(const std::string& cpu) {
  HLOJIT_ASSIGN_OR_RETURN(Target target, NameTarget(cpu));
  target.is_x86 = llvm::Triple(target.triple).isX86();
  const auto subtarget = Subtarget(target.triple, target.cpu);
  if (target.is_host) {
    const std::vector<std::string> features = HostFeatures(*subtarget);
    for (const std::string& feature : features) subtarget->ApplyFeatureFlag(feature);
    target.features = absl::StrJoin(features, ",");
  }
  for (const auto& feature : subtarget->getEnabledProcessorFeatures()) {
    target.needs |= CpuFeatureNamed(feature.Key);
  }
  if (!target.is_x86) {
    target.has_fma = target.has_f16_conversions = true;
    return target;
  }

  if (!subtarget->checkFeatures("+64bit")) return UnknownProcessor(target.cpu);
  target.has_fma = subtarget->checkFeatures("+fma");
  target.has_f16_conversions = subtarget->checkFeatures("+f16c");
  if (subtarget->checkFeatures("+avx512f,+avx512bw,+avx512dq,+avx512vl")) {
    // AMD's cores issue `vdpbf16ps` as often as a multiply-add; Intel's gain nothing from it.
    const bool has_fast_bf16 = subtarget->checkFeatures("+avx512bf16,+sse4a");
    target.unit = has_fast_bf16 ? VectorUnit::kAvx512Bf16 : VectorUnit::kAvx512;
    target.vector_bytes = 64;
  } else if (subtarget->checkFeatures("+avx2,+fma,+f16c")) {
    target.unit = VectorUnit::kAvx2;
    target.vector_bytes = 32;
  }
  return target;
}

absl::Status CheckRunsHere(const Target& target) {
  if (target.is_host) return absl::OkStatus();
  if (llvm::Triple(target.triple).getArch() !=
      llvm::Triple(llvm::sys::getProcessTriple()).getArch()) {
    return InvalidArgument("code for ", target.is_x86 ? "x86-64" : "AArch64",
                           " cannot run on this processor, which has another architecture");
  }
  const CpuFeatures missing = MissingCpuFeatures(target.needs);
  if (missing == 0) return absl::OkStatus();
  char message[512];
  DescribeMissing(missing, target.cpu.c_str(), message, sizeof message);
  return InvalidArgument(message);
}

}  // namespace hlojit
