#include "hlojit/codegen/target.h"

#include <algorithm>
#include <memory>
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

std::unique_ptr<llvm::MCSubtargetInfo> Subtarget(const std::string& cpu,
                                                 const std::string& features) {
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      NativeBackEnd().createMCSubtargetInfo(triple, cpu, features));
}

// Where this processor differs from the model that it is named after. LLVM parses the list several
// times for each module, so a full one would cost a tenth of a small compilation.
std::string HostFeatures(const std::string& cpu) {
  llvm::StringSet<> usual;
  for (const auto& feature : Subtarget(cpu, "")->getEnabledProcessorFeatures()) {
    usual.insert(feature.Key);
  }
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    if (feature.second == usual.contains(feature.first())) continue;
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  // Turning a feature off also turns off those that imply it, so the "-" ones go last.
  std::ranges::sort(features);
  return absl::StrJoin(features, ",");
}

absl::Status UnknownProcessor(const std::string& cpu, bool is_x86) {
  return InvalidArgument(
      "unknown 64-bit processor '", cpu, "'; use LLVM's name for it, such as ",
      is_x86 ? "x86-64-v2, x86-64-v3, x86-64-v4 or znver4" : "generic or neoverse-v1");
}

}  // namespace

const llvm::Target& NativeBackEnd() {
  static const llvm::Target* const back_end = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(llvm::Triple(llvm::sys::getProcessTriple()), error);
  }();
  HLOJIT_CHECK(back_end != nullptr);
  return *back_end;
}

absl::StatusOr<Target> FindTarget(const std::string& cpu) {
  Target target{.triple = llvm::sys::getProcessTriple(), .cpu = cpu, .is_host = cpu.empty()};
  target.is_x86 = llvm::Triple(target.triple).isX86();
  if (target.is_host) {
    target.cpu = llvm::sys::getHostCPUName();
    target.features = HostFeatures(target.cpu);
  } else if (!Subtarget("", "")->isCPUStringValid(cpu)) {  // Asking for it would print a warning.
    return UnknownProcessor(cpu, target.is_x86);
  }
  const auto subtarget = Subtarget(target.cpu, target.features);
  for (const auto& feature : subtarget->getEnabledProcessorFeatures()) {
    target.needs |= CpuFeatureNamed(feature.Key);
  }
  if (!target.is_x86) {
    target.has_fma = target.has_f16_conversions = true;
    return target;
  }

  if (!subtarget->checkFeatures("+64bit")) return UnknownProcessor(target.cpu, target.is_x86);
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
    return InvalidArgument("code for ", target.cpu,
                           " cannot run on this processor, which has another architecture");
  }
  const CpuFeatures missing = MissingCpuFeatures(target.needs);
  if (missing == 0) return absl::OkStatus();
  char message[512];
  DescribeMissing(missing, target.cpu.c_str(), message, sizeof message);
  return InvalidArgument(message);
}

}  // namespace hlojit
