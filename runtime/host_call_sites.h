// How compiled code reaches the host's functions: it knows a call by its number, and the
// executable's table of sites gives the name. So the code holds no address.
#pragma once

#include <string>
#include <vector>

#include "hlojit/hlo/instruction.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/runtime/host_calls.h"
#include "hlojit/runtime/routines/abi.h"

namespace hlojit {

struct HostCallSite {
  std::string target;
  std::string config;
  std::vector<Shape> operands;
  std::vector<Shape> results;
  // The results that start as a copy of an operand, as `output_to_operand_aliasing` promises.
  std::vector<Donation> aliases;
};

// Fails if the call's aliases do not pair arrays of one size.
absl::StatusOr<HostCallSite> SiteOf(const Instruction& call);

// Returns NotFound unless `calls` has a function for every site.
absl::Status CheckBound(absl::Span<const HostCallSite> sites, const CustomCalls& calls);

// Serves one run at a time, and allocates only when it is made. It points into its arguments,
// which have passed CheckBound.
class HostCallDispatcher final : public HostCaller {
 public:
  HostCallDispatcher(absl::Span<const HostCallSite> sites, const CustomCalls& calls);

  bool Call(int64_t site, void* const* buffers) noexcept override;
  // Why a call returned false, once.
  absl::Status TakeFailure() { return std::exchange(failure_, absl::OkStatus()); }

 private:
  struct Binding {
    const HostCallSite* site;
    const CustomCallFunction* function;
    std::vector<ArrayView> operands;
    std::vector<MutableArrayView> results;
  };
  std::vector<Binding> bindings_;
  absl::Status failure_;
};

}  // namespace hlojit
