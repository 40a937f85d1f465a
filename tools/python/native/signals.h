#pragma once

#include "hlojit/runtime/executable.h"

namespace hlojit::python {

// Python runs a signal's handler only between bytecodes, and only on its main thread. While one of
// these lives on that thread, loops that run with `options` pause now and then to let it. If the
// handler raises, the run is cancelled and the exception stays pending. Make it with the GIL held.
class SignalPolling {
 public:
  explicit SignalPolling(RunOptions& options);
  ~SignalPolling();
  SignalPolling(const SignalPolling&) = delete;
  SignalPolling& operator=(const SignalPolling&) = delete;

 private:
  const bool is_on_;
};

}  // namespace hlojit::python
