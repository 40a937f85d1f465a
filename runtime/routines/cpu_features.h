// The extensions to x86-64 and AArch64 that generated code can use. Virtual machines hide many of
// the others, which must not rule out a processor's own name.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hlojit {

using CpuFeatures = uint64_t;  // A set.

// The set of the one feature that LLVM calls `name`; empty if generated code cannot use it.
CpuFeatures CpuFeatureNamed(const char* name);

// Those of `needs` that this processor lacks, or that the system has not enabled.
CpuFeatures MissingCpuFeatures(CpuFeatures needs);

// Says that code for `cpu` cannot run for want of `missing`, in at most `size` bytes of `text`.
void DescribeMissing(CpuFeatures missing, const char* cpu, char* text, size_t size);

}  // namespace hlojit
