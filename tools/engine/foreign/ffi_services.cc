#include "hlojit/tools/engine/foreign/ffi_services.h"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <map>
#include <mutex>
#include <string>

#include "hlojit/tools/engine/foreign/calls.h"

namespace hlojit::engine::ffi {

struct Error {
  absl::StatusCode code;
  std::string message;
};

// The handler holds the pointer, and may set the outcome from any thread, before or after it
// returns. So each side lets go of its own half.
struct Future {
  std::promise<Error*> outcome;
  std::future<Error*> awaited = outcome.get_future();
  std::atomic<int> holders = 2;

  void Release() {
    if (--holders == 0) delete this;
  }
};

namespace {

struct Deleters {
  static Deleters& Get() {
    static auto* const deleters = new Deleters;
    return *deleters;
  }
  std::mutex mutex;
  std::map<int64_t, void (*)(void*)> by_type;
};

// Each function takes one struct, which begins so. A member that it is to set is marked "out".
struct Head {
  size_t struct_size;
  void* extensions;
};
struct InContext : Head {
  Context* context;
};

struct NewErrorArgs : Head {
  const char* message;
  absl::StatusCode code;
};
Error* NewError(NewErrorArgs* args) {
  return new Error{args->code, args->message != nullptr ? args->message : ""};
}

struct ErrorArgs : Head {
  Error* error;
  const char* message;  // Out, and only where it is asked for.
};
void GetMessage(ErrorArgs* args) { args->message = args->error->message.c_str(); }
void DestroyError(ErrorArgs* args) { delete args->error; }

Error* Refuse(void*) {
  return new Error{absl::StatusCode::kUnimplemented, "hlojit lets a handler register nothing"};
}

struct UserDataArgs : InContext {
  const int64_t* type_id;
  void* data;  // Out.
};
Error* GetUserData(UserDataArgs* args) {
  args->data = CallerScope::Current().Find(*args->type_id);
  if (args->data != nullptr) return nullptr;
  return new Error{absl::StatusCode::kNotFound, "the run has no user data of this type"};
}

struct StateArgs : InContext {
  Stage stage;
  const int64_t* type_id;
  void* object;  // Out, when getting.
};
Error* SetState(StateArgs* args) {
  Deleters& deleters = Deleters::Get();
  const std::scoped_lock lock(deleters.mutex);
  void (*deleter)(void*) = deleters.by_type[*args->type_id];
  args->context->states.at(args->stage) = {
      *args->type_id, {args->object, deleter != nullptr ? deleter : [](void*) {}}};
  return nullptr;
}
Error* GetState(StateArgs* args) {
  const Context::State& state = args->context->states.at(args->stage);
  args->object = state.object.get();
  if (args->object != nullptr && state.type_id == *args->type_id) return nullptr;
  return new Error{absl::StatusCode::kNotFound, "the handler has set no state of this type"};
}

struct AllocateArgs : InContext {
  size_t size;
  size_t alignment;
  void* data;  // Out.
};
Error* Allocate(AllocateArgs* args) {
  if (posix_memalign(&args->data, std::max(args->alignment, sizeof(void*)), args->size) == 0) {
    return nullptr;
  }
  return new Error{absl::StatusCode::kResourceExhausted, "out of memory"};
}

struct FreeArgs : InContext {
  size_t size;
  void* data;
};
Error* Free(FreeArgs* args) {
  std::free(args->data);
  return nullptr;
}

// Our pool only forks and joins, so the one that a handler sees is its own thread.
struct ScheduleArgs : InContext {
  void (*task)(void*);
  void* data;
};
Error* Schedule(ScheduleArgs* args) {
  args->task(args->data);
  return nullptr;
}

template <typename T>
struct Query : InContext {
  T answer;  // Out.
};
Error* CountThreads(Query<int64_t*>* args) {
  *args->answer = 1;
  return nullptr;
}
// The CPU has none, but that cannot be an error: jaxlib's buffer_callback would read ours as XLA's.
Error* GetStream(Query<void*>* args) {
  args->answer = nullptr;
  return nullptr;
}
Error* GetRunId(Query<int64_t>* args) {
  args->answer = CallerScope::Current().run_id;
  return nullptr;
}
Error* GetDevice(Query<int32_t>* args) {
  args->answer = CallerScope::Current().device;
  return nullptr;
}

struct FutureArgs : Head {
  Future* future;  // Out, of a new one.
  Error* error;    // Only of a failure.
};
Error* NewFuture(FutureArgs* args) {
  args->future = new Future;
  return nullptr;
}
template <bool has_failed>
Error* Complete(FutureArgs* args) {
  args->future->outcome.set_value(has_failed ? args->error : nullptr);
  args->future->Release();
  return nullptr;
}

template <auto... functions>
Services ServicesOf() {
  return {.functions = {reinterpret_cast<void*>(functions)...}};
}

}  // namespace

absl::Status Invoke(Handler handler, CallFrame frame) {
  static const Services kServices =
      ServicesOf<NewError, GetMessage, DestroyError, Refuse, GetStream, Refuse, GetUserData,
                 SetState, GetState, Allocate, Free, Schedule, CountThreads, NewFuture,
                 Complete<false>, Complete<true>, GetRunId, GetDevice>();
  frame.services = &kServices;
  frame.struct_size -= sizeof(Future*);  // Handlers insist on the size without the last member.
  std::unique_ptr<Error> error(handler(&frame));
  if (error == nullptr && frame.future != nullptr) {
    error.reset(frame.future->awaited.get());
    frame.future->Release();
  }
  if (error == nullptr) return absl::OkStatus();
  return {error->code != absl::StatusCode::kOk ? error->code : absl::StatusCode::kUnknown,
          error->message};
}

void RegisterType(int64_t type_id, void (*deleter)(void*)) {
  Deleters& deleters = Deleters::Get();
  const std::scoped_lock lock(deleters.mutex);
  deleters.by_type[type_id] = deleter;
}

}  // namespace hlojit::engine::ffi
