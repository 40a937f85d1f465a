#include "hlojit/tools/mpi/rank.h"

#include "hlojit/hlo/status.h"
#include "hlojit/runtime/devices/collective_handshake.h"
#include "hlojit/runtime/mpi/communicator.h"

namespace hlojit {
namespace {

absl::Status RunInWorld(int device_count, absl::FunctionRef<absl::Status(Communicator&)> work) {
  HLOJIT_ASSIGN_OR_RETURN(const auto world, MakeMpiCommunicator(MPI_COMM_WORLD));
  return RunAsDevice(*world, [&](Communicator& rank) {
    if (rank.device_count() == device_count) return work(rank);
    return InvalidArgument("--devices is ", device_count, ", but the number of MPI ranks is ",
                           rank.device_count(), "\nnote: start it with mpirun -n ", device_count);
  });
}

}  // namespace
}  // namespace hlojit

void hlojit_run_as_rank(int device_count,
                        absl::FunctionRef<absl::Status(hlojit::Communicator&)> work,
                        absl::Status& status) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  status = hlojit::RunInWorld(device_count, work);
  MPI_Finalize();
}
