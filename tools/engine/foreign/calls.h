// Custom calls into code that the process has registered by name: handlers of XLA's foreign
// function interface (ffi_handler.h), and Python's callbacks.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "hlojit/hlo/module.h"
#include "hlojit/runtime/executable.h"
#include "hlojit/runtime/host_calls.h"

namespace hlojit::engine {

// A call as its target is to see it.
struct ForeignCall {
  std::string name;  // What the prepared module calls instead of `target`.
  std::string target;
  std::string config;
  ApiVersion api_version = ApiVersion::kTypedFfi;
  // These list the tokens, which a CustomCall leaves out. An array has the dimensions that were
  // written, in whichever layout its elements lie.
  std::vector<Shape> operands;
  std::vector<Shape> results;
  bool returns_tuple = false;
  std::vector<Donation> aliases;  // Operands that are to be the very buffer of a result.
};

// Makes the function for one call, when an executable is compiled or loaded. Any thread may call
// it.
using ForeignTarget = std::function<absl::StatusOr<CustomCallFunction>(const ForeignCall&)>;

// A name that is taken already keeps its target, unless `replaces`.
void RegisterTarget(const std::string& name, ForeignTarget target, bool replaces = true);

// Lists the module's calls of registered targets, where those are not built in. It gives each a
// name of its own, and transposes its arrays so that row-major order is the layout that it asks
// for.
absl::StatusOr<std::vector<ForeignCall>> PrepareForeignCalls(Module& module);

// For CompileOptions::custom_calls. Returns NotFound if a target is not registered.
absl::StatusOr<CustomCalls> BindForeignCalls(absl::Span<const ForeignCall> calls);

// What a target can ask about the run that calls it.
struct Caller {
  struct UserData {
    int64_t type_id;
    void* data;
  };
  absl::Span<const UserData> user_data;
  int32_t device = 0;
  int64_t run_id = 0;

  // Null if the run has no such data.
  void* Find(int64_t type_id) const;
};

// Names the caller of the runs that this thread makes while it lives.
class CallerScope {
 public:
  explicit CallerScope(const Caller& caller);
  ~CallerScope();
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;

  static const Caller& Current();

 private:
  const Caller outer_;
};

}  // namespace hlojit::engine
