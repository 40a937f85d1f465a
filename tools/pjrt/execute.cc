// Runs a program, and returns when it is done. No lock is held meanwhile: a callback may compile
// and run further programs, on this thread or on others.
#include <algorithm>
#include <future>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "hlojit/runtime/communicator.h"
#include "hlojit/tools/engine/interrupts.h"
#include "hlojit/tools/pjrt/functions.h"
#include "hlojit/tools/pjrt/program.h"
#include "hlojit/tools/pjrt/tiles.h"

namespace hlojit::pjrt {
namespace {

using ByDevice = absl::InlinedVector<Storages, 1>;

bool MayOverwrite(const SharedStorage& storage) {
  // Dropping this copy orders our writes after the reads of those who have let go.
  return !storage->is_borrowed() && SharedStorage(storage).use_count() == 2;
}

// Has another thread make a run on several devices, for two reasons. A device may wait long for the
// others, so the thread that hears of Ctrl-C must be none of them. And a callback works on one
// device, so it must not see the mesh that JAX has set for the calling thread.
absl::Status RunAside(absl::FunctionRef<absl::Status(const std::atomic<int32_t>& cancel)> run) {
  std::atomic<int32_t> cancel = 0;
  std::future<absl::Status> outcome = std::async(std::launch::async, [&] { return run(cancel); });
  while (outcome.wait_for(engine::kInterruptInterval) != std::future_status::ready) {
    if (cancel == 0 && engine::CanBeInterrupted() && engine::IsInterrupted()) cancel = 1;
  }
  return cancel != 0 ? absl::CancelledError("the run was cancelled") : outcome.get();
}

class Execution {
 public:
  explicit Execution(const ExecuteArgs& a) : a_(a), program_(*a.object->program) {
    static std::atomic<int64_t> runs = 0;
    caller_.run_id = runs++;
    if (a.options == nullptr || !Has<ExecuteOptions>(*a.options)) return;
    undonated_ = {a.options->undonated_arguments.data, a.options->undonated_arguments.size};
    if (a.options->context != nullptr) caller_.user_data = a.options->context->user_data;
  }

  absl::StatusOr<ByDevice> Run() {
    ByDevice arrays(a_.device_count);
    for (size_t device = 0; device < a_.device_count; ++device) {
      HLOJIT_RETURN_IF_ERROR(HoldArguments(device, arrays[device]));
      HLOJIT_RETURN_IF_ERROR(CheckDonations(device));
    }
    if (program_.takes_whole_arrays) {
      HLOJIT_RETURN_IF_ERROR(RunOnWholeArrays(arrays));
    } else if (a_.device_count > 1) {
      HLOJIT_RETURN_IF_ERROR(RunOnEachDevice(arrays));
    } else {
      HLOJIT_RETURN_IF_ERROR(RunHere(arrays[0]));
    }
    return arrays;
  }

  Device& device(size_t i) const {
    return a_.only_device != nullptr ? *a_.only_device : *program_.request.devices[i];
  }

 private:
  absl::Status HoldArguments(size_t device, Storages& held) const {
    held.reserve(a_.argument_count);
    for (size_t i = 0; i < a_.argument_count; ++i) {
      Buffer& buffer = *a_.arguments[device][i];
      const Shape& expected = program_.arguments[i].shard;
      // JAX passes an empty array for a token.
      if (expected.is_token() ? buffer.shape.byte_size() != 0 : buffer.shape != expected) {
        return InvalidArgument("argument ", i, ": expected ", expected.ToString(), ", found ",
                               buffer.shape.ToString());
      }
      absl::StatusOr<SharedStorage> contents = buffer.Contents();
      if (!contents.ok()) {
        return InvalidArgument("argument ", i, ": ", contents.status().message());
      }
      held.push_back(*std::move(contents));
    }
    return absl::OkStatus();
  }

  bool IsDonated(const Donation& donation) const {
    return std::ranges::find(undonated_, donation.argument) == undonated_.end();
  }

  absl::Status CheckDonations(size_t device) const {
    if (program_.code.donations().empty() || a_.argument_count < 2) return absl::OkStatus();
    absl::flat_hash_map<const Buffer*, size_t> donated;
    donated.reserve(program_.code.donations().size());
    for (const Donation& donation : program_.code.donations()) {
      if (IsDonated(donation)) donated[a_.arguments[device][donation.argument]] = donation.argument;
    }
    for (size_t i = 0; i < a_.argument_count; ++i) {
      const auto found = donated.find(a_.arguments[device][i]);
      if (found == donated.end() || found->second == i) continue;
      return InvalidArgument("the buffer that is donated as argument ", found->second,
                             " is argument ", i, " too, and a call can use it only once");
    }
    return absl::OkStatus();
  }

  void Donate(size_t device) const {
    for (const Donation& donation : program_.code.donations()) {
      if (IsDonated(donation)) a_.arguments[device][donation.argument]->Donate();
    }
  }

  // Replaces the arguments in `arrays` with the results. The donated buffers of `devices` are given
  // up only once the other memory is in hand.
  absl::Status RunCode(Storages& arrays, RunOptions options, size_t first_device,
                       size_t device_count) const {
    const Executable& code = program_.code;
    options.seed = caller_.run_id;  // The stateful `rng` op has to give other numbers each time.
    HLOJIT_ASSIGN_OR_RETURN(PreparedCall call, code.PrepareWithoutScratch(options));
    engine::Block scratch;
    if (call.scratch_bytes() > 0) {
      HLOJIT_ASSIGN_OR_RETURN(scratch, engine::Block::Allocate(call.scratch_bytes()));
      call.set_scratch(scratch.data());
    }
    Storages results(code.result_shapes().size());
    absl::InlinedVector<const SharedStorage*, 8> donors(results.size());
    for (const auto [argument, result] : code.donations()) donors[result] = &arrays[argument];
    for (size_t r = 0; r < results.size(); ++r) {
      if (donors[r] != nullptr) continue;
      HLOJIT_ASSIGN_OR_RETURN(results[r], Storage::Allocate(code.result_shapes()[r]));
    }
    for (size_t i = 0; i < device_count; ++i) Donate(first_device + i);
    for (const auto [argument, r] : code.donations()) {
      HLOJIT_ASSIGN_OR_RETURN(results[r], MayOverwrite(arrays[argument])
                                              ? arrays[argument]
                                              : Storage::Allocate(code.result_shapes()[r]));
    }

    absl::InlinedVector<const void*, 16> argument_data;
    absl::InlinedVector<void*, 16> result_data;
    for (const SharedStorage& argument : arrays) argument_data.push_back(argument->data());
    for (const SharedStorage& result : results) result_data.push_back(result->data());
    engine::Caller caller = caller_;
    caller.device = device(first_device).id;
    const engine::CallerScope scope(caller);
    HLOJIT_RETURN_IF_ERROR(call.Run(argument_data, result_data));
    arrays = std::move(results);
    return absl::OkStatus();
  }

  absl::Status RunHere(Storages& arrays) const {
    RunOptions options;
    std::optional<engine::InterruptPolling> polling;
    if (program_.code.has_loops()) polling.emplace(options);
    return RunCode(arrays, options, 0, a_.device_count);
  }

  absl::Status RunOnWholeArrays(ByDevice& arrays) const {
    Storages whole;
    for (size_t i = 0; i < a_.argument_count; ++i) {
      Storages shards;
      for (Storages& of_device : arrays) shards.push_back(std::move(of_device[i]));
      HLOJIT_ASSIGN_OR_RETURN(whole.emplace_back(), JoinTiles(shards, program_.arguments[i],
                                                              program_.code.argument_shapes()[i]));
    }
    const auto run = [&](const std::atomic<int32_t>& cancel) {
      return RunCode(whole, {.cancel = &cancel}, 0, a_.device_count);
    };
    HLOJIT_RETURN_IF_ERROR(program_.foreign_calls.empty() ? RunHere(whole) : RunAside(run));
    for (Storages& of_device : arrays) of_device.clear();
    for (size_t r = 0; r < whole.size(); ++r) {
      HLOJIT_ASSIGN_OR_RETURN(const Storages shards,
                              CutIntoTiles(std::exchange(whole[r], {}), program_.results[r],
                                           program_.code.result_shapes()[r]));
      for (size_t device = 0; device < shards.size(); ++device) {
        arrays[device].push_back(shards[device]);
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunOnEachDevice(ByDevice& arrays) const {
    const auto run = [&](const std::atomic<int32_t>& cancel) {
      return RunOnThreads(static_cast<int>(a_.device_count), [&](Communicator& communicator) {
        const int device = communicator.device();
        return RunCode(arrays[device], {.cancel = &cancel, .communicator = &communicator}, device,
                       1);
      });
    };
    const bool may_last = program_.code.has_loops() && engine::CanBeInterrupted();
    return may_last || !program_.foreign_calls.empty() ? RunAside(run) : run(0);
  }

  const ExecuteArgs& a_;
  const Program& program_;
  DimSpan undonated_;
  engine::Caller caller_;
};

}  // namespace

absl::Status LoadedExecutableExecute(call::LoadedExecutableExecute& a) {
  const Program& program = *a.object->program;
  if (a.object->is_deleted) return InvalidArgument("the executable has been deleted");
  if (a.device_count != program.request.devices.size() ||
      a.argument_count != program.arguments.size()) {
    return InvalidArgument(program.name, " takes ", program.arguments.size(), " arguments on ",
                           program.request.devices.size(), " devices, not ", a.argument_count,
                           " on ", a.device_count);
  }
  Execution execution(a);
  absl::StatusOr<ByDevice> results = execution.Run();
  // After Ctrl-C the results hold the error. If this function returned it, JAX would raise that in
  // the place of Python's KeyboardInterrupt.
  if (!results.ok() && !absl::IsCancelled(results.status())) return results.status();
  for (size_t device = 0; device < a.device_count; ++device) {
    for (size_t r = 0; r < program.results.size(); ++r) {
      const Port& port = program.results[r];
      a.results[device][r] =
          new Buffer(port.shard, execution.device(device).memories[port.memory_kind],
                     results.ok() ? std::move((*results)[device][r])
                                  : absl::StatusOr<SharedStorage>(results.status()));
    }
    if (a.done != nullptr) a.done[device] = FinishedEvent(results.status());
  }
  return absl::OkStatus();
}

}  // namespace hlojit::pjrt
