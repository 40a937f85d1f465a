// What is wrong with the results, and where in the flow of errors the blame for that starts.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "hlojit/tools/lab/diagnosis/blame.h"
#include "hlojit/tools/lab/diagnosis/non_finite_origins.h"

namespace hlojit {

// What the runs have shown.
struct Evidence {
  const WatchedShadow& shadow;
  const ErrorFlow& flow;
  std::optional<Birthplace> birthplace;
  Reference reference;    // If the shadow has also run freely.
  ResultTallies results;  // Against that, or else against `shadow`.
};

struct Symptoms {
  struct Result {
    int index;
    int node;
    double error;
  };
  std::vector<Result> results;  // Those that have an error.
  std::vector<int> noise_results;

  Seeds seeds;  // They add up to 1.
  // These keep all the blame that they get: decisions that were tipped, and the next two.
  NodeSet sinks;
  int born_at = ErrorFlow::kNone;
  int shadow_lost_at = ErrorFlow::kNone;  // It stops being finite there, and the module goes on.
  bool has_non_finite_fault = false;
  bool is_born_in_shadow_too = false;  // So making a line exact would not help.
};
Symptoms FindSymptoms(const Module& module, const Evidence& evidence);

// By result. It is infinite if a value should be finite and is not, and missing for mere noise.
std::map<int, double> ErrorsOf(const ResultTallies& results);

}  // namespace hlojit
