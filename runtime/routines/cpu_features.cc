#include "hlojit/runtime/routines/cpu_features.h"

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

namespace hlojit {
namespace {

// Where a processor reports a feature: in a register after `cpuid`, or through Linux on AArch64.
enum Word : uint8_t {
  kLeaf1Ecx,
  kLeaf7Ebx,
  kLeaf7Ecx,
  kLeaf7Edx,
  kSubleaf1Eax,
  kSubleaf1Edx,
  kExtendedEcx,
  kAvx10Versions,
  kHwcap,
  kHwcap2,
  kWordCount,
};

struct Feature {
  const char* name;
  Word word;
  int bit;
  uint32_t registers = 0;  // The bits of XCR0 by which the system enables them.
};

// clang-format off
constexpr Feature kFeatures[] = {
    {"sse3", kLeaf1Ecx, 0}, {"ssse3", kLeaf1Ecx, 9}, {"fma", kLeaf1Ecx, 12},
    {"sse4.1", kLeaf1Ecx, 19}, {"sse4.2", kLeaf1Ecx, 20}, {"movbe", kLeaf1Ecx, 22},
    {"popcnt", kLeaf1Ecx, 23}, {"avx", kLeaf1Ecx, 28, 0x6}, {"f16c", kLeaf1Ecx, 29},
    {"bmi", kLeaf7Ebx, 3}, {"avx2", kLeaf7Ebx, 5}, {"bmi2", kLeaf7Ebx, 8},
    {"avx512f", kLeaf7Ebx, 16, 0xE6}, {"avx512dq", kLeaf7Ebx, 17}, {"avx512ifma", kLeaf7Ebx, 21},
    {"avx512cd", kLeaf7Ebx, 28}, {"avx512bw", kLeaf7Ebx, 30}, {"avx512vl", kLeaf7Ebx, 31},
    {"avx512vbmi", kLeaf7Ecx, 1}, {"avx512vbmi2", kLeaf7Ecx, 6}, {"gfni", kLeaf7Ecx, 8},
    {"avx512vnni", kLeaf7Ecx, 11}, {"avx512bitalg", kLeaf7Ecx, 12},
    {"avx512vpopcntdq", kLeaf7Ecx, 14}, {"avx512fp16", kLeaf7Edx, 23},
    {"avxvnni", kSubleaf1Eax, 4}, {"avx512bf16", kSubleaf1Eax, 5}, {"avxifma", kSubleaf1Eax, 23},
    {"avxvnniint8", kSubleaf1Edx, 4}, {"avxneconvert", kSubleaf1Edx, 5},
    {"avxvnniint16", kSubleaf1Edx, 10}, {"egpr", kSubleaf1Edx, 21, 1 << 19},
    {"avx10.2", kAvx10Versions, 2},
    {"lzcnt", kExtendedEcx, 5}, {"sse4a", kExtendedEcx, 6}, {"xop", kExtendedEcx, 11},
    {"fma4", kExtendedEcx, 16}, {"tbm", kExtendedEcx, 21},

    {"fullfp16", kHwcap, 10}, {"rdm", kHwcap, 12}, {"complxnum", kHwcap, 14}, {"sha3", kHwcap, 17},
    {"dotprod", kHwcap, 20}, {"sve", kHwcap, 22}, {"fp16fml", kHwcap, 23},
    {"sve2", kHwcap2, 1}, {"fptoint", kHwcap2, 8}, {"i8mm", kHwcap2, 13}, {"bf16", kHwcap2, 14},
    {"cssc", kHwcap2, 34}, {"sve2p1", kHwcap2, 36}, {"mops", kHwcap2, 43},
    {"faminmax", kHwcap2, 50},
};
// clang-format on
constexpr int kFeatureCount = std::size(kFeatures);
constexpr CpuFeatures kProbed = CpuFeatures{1} << 63;
static_assert(kFeatureCount <= 63);

struct Report {
  std::array<uint64_t, kWordCount> words = {};
  uint32_t registers = 0;
};

Report AskProcessor() {
  Report report;
#ifdef __x86_64__
  // EAX, EBX, ECX and EDX; zeros for a leaf that the processor does not have.
  const auto cpuid = [](unsigned leaf, unsigned subleaf) {
    std::array<unsigned, 4> r = {};
    __get_cpuid_count(leaf, subleaf, r.data(), &r[1], &r[2], &r[3]);
    return r;
  };
  const auto leaf7 = cpuid(7, 0);
  const auto subleaf1 = cpuid(7, 1);
  const bool has_avx10 = (subleaf1[3] >> 19 & 1) != 0;
  const unsigned avx10_version = has_avx10 ? cpuid(0x24, 0)[1] & 0x1F : 0;
  report.words = {cpuid(1, 0)[2],
                  leaf7[1],
                  leaf7[2],
                  leaf7[3],
                  subleaf1[0],
                  subleaf1[3],
                  cpuid(0x80000001, 0)[2],
                  (2U << avx10_version) - 1};
  if ((report.words[kLeaf1Ecx] & bit_OSXSAVE) != 0) {
    asm volatile("xgetbv" : "=a"(report.registers) : "c"(0) : "edx");
  }
#else
  report.words[kHwcap] = getauxval(AT_HWCAP);
  report.words[kHwcap2] = getauxval(AT_HWCAP2);
#endif
  return report;
}

CpuFeatures Probe() {
  const Report report = AskProcessor();
  CpuFeatures present = kProbed;
  for (int i = 0; i < kFeatureCount; ++i) {
    const auto& [name, word, bit, registers] = kFeatures[i];
    const bool is_enabled = (report.registers & registers) == registers;
    if (is_enabled) present |= (report.words[word] >> bit & 1) << i;
  }
  return present;
}

}  // namespace

CpuFeatures CpuFeatureNamed(const char* name) {
  for (int i = 0; i < kFeatureCount; ++i) {
    if (std::strcmp(name, kFeatures[i].name) == 0) return CpuFeatures{1} << i;
  }
  return 0;
}

CpuFeatures MissingCpuFeatures(CpuFeatures needs) {
  // In a virtual machine, each `cpuid` takes microseconds.
  static constinit std::atomic<CpuFeatures> present = 0;
  if (present == 0) present = Probe();
  return needs & ~present;
}

void DescribeMissing(CpuFeatures missing, const char* cpu, char* text, size_t size) {
  size_t used =
      std::snprintf(text, size, "code for %s cannot run on this processor, which lacks", cpu);
  const char* separator = " ";
  for (int i = 0; i < kFeatureCount && used < size; ++i) {
    if ((missing >> i & 1) == 0) continue;
    used += std::snprintf(text + used, size - used, "%s%s", separator, kFeatures[i].name);
    separator = ", ";
  }
}

}  // namespace hlojit
