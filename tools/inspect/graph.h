#pragma once

#include <string>

#include "hlojit/hlo/module.h"

namespace hlojit {

// The entry and what it calls, in Graphviz's language. Each computation is a cluster, and each
// fusion a cluster in the place of its instruction. `module` is verified.
std::string ToGraphviz(const Module& module);

}  // namespace hlojit
