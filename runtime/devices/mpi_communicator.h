// Devices as MPI ranks. Link hlojit::mpi, which exists if hlojit was built with MPI.
#pragma once

#include <mpi.h>

#include <memory>

#include "absl/status/statusor.h"
#include "hlojit/runtime/communicator.h"

namespace hlojit {

// Rank r of `ranks` becomes device r; every rank has to call this. The communicator works on a
// duplicate, so the host's own messages are undisturbed and it may free `ranks`.
//
// The host initializes MPI, at a thread level that covers the thread which uses the communicator,
// and destroys the communicator before it finalizes MPI. MPI's errors come back as statuses. A rank
// that dies is for the launcher to notice, which then ends the job.
absl::StatusOr<std::unique_ptr<Communicator>> MakeMpiCommunicator(MPI_Comm ranks);

}  // namespace hlojit
