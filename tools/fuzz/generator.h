#pragma once

#include <cstdint>

#include "hlojit/hlo/module.h"

namespace hlojit::fuzz {

struct Generated {
  Module module;
  // Whether the semantics fix the value of every result, on any arguments. Float sums are of small
  // integers, which add up exactly in any order. Otherwise some results, which nothing else uses,
  // come from transcendentals or library routines.
  bool exact = true;
};

// A valid random module. One seed always gives the same one.
Generated Generate(uint64_t seed);

}  // namespace hlojit::fuzz
