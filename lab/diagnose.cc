#include "hlojit/lab/diagnose.h"

#include "hlojit/hlo/status.h"

namespace hlojit {

absl::StatusOr<Diagnosis> Diagnose(const Module&, absl::Span<const Literal>,
                                   const DiagnoseOptions&) {
  return Unimplemented("the diagnosis is not written yet");
}

}  // namespace hlojit
