#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "hlojit/passes/lowering/values.h"

namespace hlojit {

// Builds samples of arrays without slowing down the code that computes them.
//
// Reading a few elements of y = tanh(x) * w would force all of y into memory, where it might have
// lived only in registers. So the sample of y is computed again from the samples of x and w. Only
// values such as a dot's, which are stored anyway, are read. Arrays with equally many elements are
// sampled at the same positions.
class Sampler {
 public:
  // The arrays are in the computation of `b`, or else that is a new one which is to be called from
  // theirs. It then gets a tuple of captures().
  Sampler(Builder& b, int64_t max_elements, bool is_called);

  // A vector.
  Instruction* Sample(Instruction* array) { return Sample(array, 0); }
  // All of it, in the computation of the samples.
  Instruction* Import(Instruction* array);

  const lowering::Values& captures() const { return captures_; }
  // Gives the parameter its shape.
  Computation* FinishCalled();

 private:
  Instruction* Sample(Instruction* array, int depth);
  Instruction* SampleProduct(const Instruction& dot);
  Instruction* Positions(int64_t count);

  Builder& b_;
  int64_t max_elements_;
  Instruction* parameter_ = nullptr;
  lowering::Values captures_;
  absl::flat_hash_map<const Instruction*, Instruction*> samples_, imports_;
  absl::flat_hash_map<int64_t, Instruction*> positions_;
};

}  // namespace hlojit
