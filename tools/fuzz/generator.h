#pragma once

#include <cstdint>
#include <optional>

#include "hlojit/hlo/module.h"
#include "hlojit/passes/check.h"

namespace hlojit::fuzz {

struct Generated {
  Module module;
  // Zero for most modules, on any arguments: their float sums are of small integers, which add up
  // exactly in any order. In the others, results that nothing else uses are approximate.
  Tolerance tolerance = {0, 0};
  // Whether to compile with fast math, which then changes no result by more than that.
  bool fast_math = false;
  // If there is one, it gives the expected results, for ordinary arguments. See twins.h.
  std::optional<Module> twin;
};

// A valid random module. One seed always gives the same one.
Generated Generate(uint64_t seed);

}  // namespace hlojit::fuzz
