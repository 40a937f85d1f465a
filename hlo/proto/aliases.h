// The aliases of hlo/aliases.h, between their messages and opaque attributes.
#pragma once

#include "absl/status/status.h"
#include "hlo.pb.h"
#include "hlojit/hlo/source.h"

namespace hlojit::proto {

void ReadAliases(const Module& message, OpaqueAttrs& attrs);
void ReadAliases(const Instruction& message, OpaqueAttrs& attrs);
absl::Status WriteAliases(const OpaqueAttrs& attrs, Module& message);
absl::Status WriteAliases(const OpaqueAttrs& attrs, Instruction& message);

}  // namespace hlojit::proto
