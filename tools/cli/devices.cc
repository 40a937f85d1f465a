#include "hlojit/tools/cli/devices.h"

#include <dlfcn.h>

#include <numeric>

#include "hlojit/hlo/status.h"
#include "hlojit/tools/mpi/rank.h"

namespace hlojit::cli {

absl::Status RunAsRank(int device_count, absl::FunctionRef<absl::Status(Communicator&)> work) {
  // Global, since Open MPI opens plugins of its own, which look for its symbols.
  void* library = dlopen("libhlojit_mpi_rank.so", RTLD_NOW | RTLD_GLOBAL);
  void* run = library == nullptr ? nullptr : dlsym(library, "hlojit_run_as_rank");
  if (run == nullptr) {
    return Unimplemented("cannot load MPI: ", dlerror(),
                         "\nnote: --mpi needs a build of hlojit for which CMake has found MPI");
  }
  absl::Status status;
  reinterpret_cast<decltype(&hlojit_run_as_rank)>(run)(device_count, work, status);
  return status;
}

absl::Status GatherOnFirst(Communicator& communicator, std::vector<Literal>& arrays) {
  std::vector<int> everyone(communicator.device_count());
  std::iota(everyone.begin(), everyone.end(), 0);
  for (Literal& array : arrays) {
    DimVector dims = array.shape().dims();
    dims.insert(dims.begin(), communicator.device() == 0 ? std::ssize(everyone) : 0);
    Literal stack(array.shape().WithDims(dims));
    HLOJIT_RETURN_IF_ERROR(
        communicator.Run({Exchange::Pattern::kGather, everyone, array.shape().byte_size(),
                          array.data(), stack.mutable_data()}));
    array = std::move(stack);
  }
  return communicator.Finish(absl::OkStatus());
}

}  // namespace hlojit::cli
