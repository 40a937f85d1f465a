// Under mpirun: the time of a 16 MB all-reduce, against a bare MPI_Allreduce.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "hlojit/hlojit.h"
#include "hlojit/runtime/mpi/communicator.h"

namespace hlojit {
namespace {

constexpr int kCount = 4 << 20;
constexpr int kSamples = 101;

template <typename Work>
double Seconds(Work work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - start;
}

absl::Status Measure() {
  HLOJIT_ASSIGN_OR_RETURN(const auto world, MakeMpiCommunicator(MPI_COMM_WORLD));
  HLOJIT_ASSIGN_OR_RETURN(
      Module module, ParseModule(absl::StrCat(
                         "add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }",
                         "ENTRY e { x = f32[", kCount, "] parameter(0)  y = f32[", kCount,
                         "] all-reduce(x), to_apply=add }")));
  module.config().replica_count = world->device_count();
  HLOJIT_ASSIGN_OR_RETURN(const Executable executable, Compile(module, {.threads = 1}));
  HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, executable.Prepare({.communicator = world.get()}));

  std::vector<float> x(kCount, static_cast<float>(world->device() + 1)), y(kCount), bare_y(kCount);
  std::vector<double> ours, bare;
  absl::Status status;
  for (int i = 0; i < kSamples; ++i) {
    ours.push_back(Seconds([&] { status.Update(call.Run({x.data()}, {y.data()})); }));
    bare.push_back(Seconds([&] {
      MPI_Allreduce(x.data(), bare_y.data(), kCount, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }));
  }
  if (y != bare_y) status.Update(absl::InternalError("the sums differ"));
  if (!status.ok() || world->device() > 0) return status;
  std::ranges::sort(ours);
  std::ranges::sort(bare);
  std::printf("%d ranks: hlojit %.2f ms, MPI_Allreduce %.2f ms, ratio %.2f\n",
              world->device_count(), ours[kSamples / 2] * 1e3, bare[kSamples / 2] * 1e3,
              ours[kSamples / 2] / bare[kSamples / 2]);
  return status;
}

}  // namespace
}  // namespace hlojit

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const absl::Status status = hlojit::Measure();
  MPI_Finalize();
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
