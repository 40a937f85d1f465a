#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hlojit/passes/check.h"

namespace hlojit {

struct Mismatch {
  std::string message;
  // The array that differs, and its first element that does.
  DimVector dims;
  int64_t element = 0;
};

// Compares results of one module by the rules of CompareResults.
class Comparer {
 public:
  // `lowered` holds only core ops. No reference to it is kept.
  Comparer(const Module& lowered, const Tolerance& tolerance);

  // From now on, arrays whose bits are fixed may differ within the tolerance too.
  void TolerateEverywhere() { tolerates_everywhere_ = true; }

  std::optional<Mismatch> Compare(const Literal& expected, const Literal& actual) const;

 private:
  // For each array of the result, its default rtol; zero if its bits are fixed.
  std::vector<double> slack_;
  Tolerance tolerance_;
  bool tolerates_everywhere_ = false;
};

// One element, as in a constant.
std::string ElementText(const Literal& array, int64_t element);

}  // namespace hlojit
