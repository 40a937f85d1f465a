// What the command line finds in the library that it opens for --mpi.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hlojit/runtime/communicator.h"

// Initializes MPI, calls `work` on the world's communicator, and finalizes MPI.
extern "C" void hlojit_run_as_rank(int device_count,
                                   absl::FunctionRef<absl::Status(hlojit::Communicator&)> work,
                                   absl::Status& status);
