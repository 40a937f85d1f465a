#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>

namespace hlojit::python {

// Python acts on Ctrl-C only between bytecodes, and only on its main thread. While one of these
// lives on that thread, Ctrl-C also sets `cancel`. Make it with the GIL held.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(std::atomic<int32_t>& cancel);
  ~CancelOnInterrupt();
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;

 private:
  bool armed_ = false;
  struct sigaction previous_ = {};
};

}  // namespace hlojit::python
