// What PJRT calls an executable. For several devices it comes in two kinds. Most of JAX's programs
// are written for whole arrays: we join the arguments' shards, run the code once on all our
// threads, and cut the results up. One with collectives, as shard_map and pmap make, runs on a
// thread for each device, and takes and gives that device's shards.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hlojit/hlo/sharding.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/tools/engine/foreign/calls.h"
#include "hlojit/tools/pjrt/request.h"

namespace hlojit::pjrt {

// An argument or a result, as the host sees it.
struct Port {
  Sharding sharding;
  Shape shard;
  int memory_kind = 0;
};

// It does not change once it is loaded.
struct Program {
  std::string name;
  Request request;
  Executable code;
  std::vector<engine::ForeignCall> foreign_calls;
  bool takes_whole_arrays = false;
  std::vector<Port> arguments;
  std::vector<Port> results;
};

struct LoadedProgram {
  std::shared_ptr<const Program> program;
  std::vector<LogicalId> logical_ids;
  std::atomic<bool> is_deleted = false;
};

// Completes a program whose ports have only their shardings. Where it has none, they are
// replicated.
absl::StatusOr<LoadedProgram*> Load(Program program);

struct ProgramHandle {
  // The answers to queries have to last as long as this does.
  template <typename T>
  const T& Keep(T answer) {
    const auto kept = std::make_shared<const T>(std::move(answer));
    const std::scoped_lock lock(mutex);
    answers.push_back(kept);
    return *kept;
  }
  Texts KeepTexts(std::vector<std::string> texts);

  const std::shared_ptr<const Program> program;
  std::mutex mutex;
  std::vector<std::shared_ptr<const void>> answers;
  std::string optimized;  // Between the two calls that fetch it.
};

// What JAX attaches to a run, for the foreign calls in it.
struct ExecuteContext {
  std::vector<engine::Caller::UserData> user_data;
};

}  // namespace hlojit::pjrt
