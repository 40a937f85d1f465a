// The even ranks and the odd ones each sum their numbers, on a communicator of the host's making.
#include <cstdio>
#include <vector>

#include "hlojit/hlojit.h"
#include "hlojit/runtime/mpi/communicator.h"

static absl::Status Sum(MPI_Comm ranks, int rank) {
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Module module, hlojit::ParseModule(R"(
    HloModule sum, replica_count=2
    add { a = s32[] parameter(0)  b = s32[] parameter(1)  c = add(a, b) }
    ENTRY e { x = s32[] parameter(0)  y = s32[] all-reduce(x), to_apply=add })"));
  HLOJIT_ASSIGN_OR_RETURN(const hlojit::Executable sum, hlojit::Compile(module));
  HLOJIT_ASSIGN_OR_RETURN(const auto communicator, hlojit::MakeMpiCommunicator(ranks));
  std::vector<int32_t> x = {rank}, y = {0};
  HLOJIT_RETURN_IF_ERROR(sum.Run({x}, {y}, {.communicator = communicator.get()}));
  std::printf("rank %d has %d\n", rank, y[0]);
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  const absl::Status status = Sum(half, rank);
  MPI_Finalize();
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
