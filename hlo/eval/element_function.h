#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/computation.h"
#include "hlojit/hlo/element.h"
#include "hlojit/hlo/literal.h"

namespace hlojit::eval {

// A computation from scalars to scalars, such as a reducer or a comparator, ready to be applied to
// many elements. One that is all elementwise runs without allocating.
class ElementFunction {
 public:
  // Runs the computation in general, whatever ops it has.
  using Runner = std::function<absl::StatusOr<Literal>(std::vector<Literal>)>;
  ElementFunction(const Computation& computation, Runner run);

  // Arguments are converted to the parameters' types. The results last until the next call.
  absl::Span<const Element> operator()(absl::Span<const Element> arguments);
  // The first error, if any. The results from then on mean nothing.
  const absl::Status& status() const { return status_; }

 private:
  void RunSteps(absl::Span<const Element> arguments);
  absl::Status RunInGeneral(absl::Span<const Element> arguments);

  const Computation& computation_;
  Runner run_;
  std::vector<Instruction*> steps_;  // Empty if some instruction needs `run_`.
  std::vector<Element> values_;      // By id.
  std::vector<Element> results_;
  absl::Status status_;
};

}  // namespace hlojit::eval
