#include "hlojit/tools/cli/devices.h"

#include <dlfcn.h>

#include <numeric>

#include "hlojit/hlo/status.h"
#include "hlojit/tools/mpi/rank.h"

namespace hlojit::cli {
namespace {

// Every device's array on the first, and none on the others.
absl::StatusOr<Literal> Stacked(Communicator& communicator, const Literal& array) {
  std::vector<int> everyone(communicator.device_count());
  std::iota(everyone.begin(), everyone.end(), 0);
  DimVector dims = array.shape().dims();
  dims.insert(dims.begin(), communicator.device() == 0 ? std::ssize(everyone) : 0);
  Literal stack(array.shape().WithDims(dims));
  HLOJIT_RETURN_IF_ERROR(
      communicator.Run({Exchange::Pattern::kGather, everyone, array.shape().byte_size(),
                        array.data(), stack.mutable_data()}));
  return stack;
}

absl::Status CheckSameSizes(Communicator& communicator, absl::Span<const Literal> arrays) {
  DimVector own;
  for (const Literal& array : arrays) {
    own.insert(own.end(), array.shape().dims().begin(), array.shape().dims().end());
  }
  Literal sizes(Shape(ElementType::kS64, {std::ssize(own)}));
  for (int64_t i = 0; i < std::ssize(own); ++i) sizes.SetBits(i, own[i]);
  HLOJIT_ASSIGN_OR_RETURN(const Literal all, Stacked(communicator, sizes));
  for (int64_t i = 0; i < all.shape().element_count(); ++i) {
    if (all.Number(i) == own[i % own.size()]) continue;
    return communicator.Finish(InvalidArgument(
        "the results of devices 0 and ", i / own.size(), " have different dynamic sizes, ",
        "and so cannot be stacked\nnote: return them padded, with get-dimension-size beside them"));
  }
  return absl::OkStatus();
}

}  // namespace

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
  HLOJIT_RETURN_IF_ERROR(CheckSameSizes(communicator, arrays));
  for (Literal& array : arrays) {
    HLOJIT_ASSIGN_OR_RETURN(array, Stacked(communicator, array));
  }
  return communicator.Finish(absl::OkStatus());
}

}  // namespace hlojit::cli
