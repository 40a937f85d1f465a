// The differential fuzzer: compiled code against the evaluator, on random modules.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace hlojit::fuzz {

struct FuzzOptions {
  uint64_t first_seed = 0;
  int64_t count = 0;
  // Instead of compiling, evaluates the module after each pass, and so names a faulty one.
  bool passes_only = false;
  int64_t max_failures = 1;
};

// Gives `report` each failure, as the shrunk module's text under comments that say what is wrong.
// Returns how many modules passed. It forks, so the caller must have no other threads.
int64_t Fuzz(const FuzzOptions& options,
             const std::function<void(uint64_t seed, const std::string& text)>& report);

}  // namespace hlojit::fuzz
