// What we do for a handler while it runs.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "hlojit/tools/engine/foreign/ffi_abi.h"

namespace hlojit::engine::ffi {

// One run of one call. A handler may leave an object at each stage, for the later ones to find.
struct Context {
  struct State {
    int64_t type_id = 0;
    std::shared_ptr<void> object;
  };
  std::array<State, kStageCount> states;
};

// Calls `handler` with a frame that lacks only its services, and waits until it is done.
absl::Status Invoke(Handler handler, CallFrame frame);

// How to destroy a state of this type. One whose type is not registered is never destroyed.
void RegisterType(int64_t type_id, void (*deleter)(void*));

}  // namespace hlojit::engine::ffi
