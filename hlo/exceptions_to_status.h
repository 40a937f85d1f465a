#pragma once

#include <exception>
#include <new>

#include "absl/status/status.h"

namespace hlojit {

// What `work` returns, a Status or a StatusOr; or its exception as an error. Only a lack of memory
// and a failed HLOJIT_CHECK throw.
template <typename Work>
auto ExceptionsToStatus(Work&& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace hlojit
