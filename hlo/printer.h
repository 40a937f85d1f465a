#pragma once

#include <cstdint>
#include <string>

#include "hlojit/hlo/literal.h"
#include "hlojit/hlo/module.h"

namespace hlojit {

struct PrintOptions {
  // Metadata, opaque attributes, the module's aliases, and layouts. The layouts that a bitcast
  // depends on always print.
  bool annotations = true;
  // Names by position, so that two modules of one structure print alike.
  bool canonical_names = false;
  // Longer constants print as `{...}`, which cannot be run.
  int64_t max_constant_elements = INT64_MAX;
};

// Text that ParseModule, and XLA, read back as the same module.
std::string ToString(const Module& module, const PrintOptions& options = {});
std::string ToString(const Instruction& instruction, const PrintOptions& options = {});
// The value as in a constant; past `max_elements`, the middle of each dimension is left out.
std::string ToString(const Literal& literal, int64_t max_elements = INT64_MAX);

}  // namespace hlojit
