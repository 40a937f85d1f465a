// PJRT's optional tables: one for foreign functions, and one that tells a program's shardings.
#include <atomic>

#include "hlojit/tools/engine/foreign/ffi_handler.h"
#include "hlojit/tools/engine/foreign/ffi_services.h"
#include "hlojit/tools/pjrt/functions.h"
#include "hlojit/tools/pjrt/messages.h"
#include "hlojit/tools/pjrt/program.h"

namespace hlojit::pjrt {
namespace {

template <size_t count>
struct Table : Extension {
  Error* (*functions[count])(void*);
};

struct TypeArgs : Head {
  struct Info {
    void (*deleter)(void*);
  };
  Text name;
  int64_t type_id;  // If 0, we choose one.
  const Info* info;
};
absl::Status RegisterType(TypeArgs& a) {
  static std::atomic<int64_t> last_id = 0;
  if (a.type_id == 0) a.type_id = --last_id;  // Hosts number theirs upwards.
  if (a.info != nullptr) engine::ffi::RegisterType(a.type_id, a.info->deleter);
  return absl::OkStatus();
}

struct UserDataArgs : On<ExecuteContext> {
  engine::Caller::UserData user_data;
};
absl::Status AddUserData(UserDataArgs& a) {
  a.object->user_data.push_back(a.user_data);
  return absl::OkStatus();
}

struct HandlerArgs {  // Alone among the structs, it has no extensions.
  size_t struct_size;
  Text target;
  engine::ffi::Handler handler;
};
absl::Status RegisterHandler(HandlerArgs& a) {
  if (a.handler == nullptr) return InvalidArgument("the handler is null");
  engine::RegisterTarget(std::string(View(a.target)),
                         engine::TypedTarget({nullptr, nullptr, nullptr, a.handler}));
  return absl::OkStatus();
}

std::string ToOpSharding(const Sharding& sharding) {
  enum Type : uint8_t { kReplicated = 0, kTiled = 3, kUnreduced = 6 };
  return proto::Packed<proto::OpSharding>([&](proto::Arena& arena, auto& message) {
    if (sharding.is_replicated()) return;
    DimVector grid = sharding.tiles;
    std::vector<int32_t> last_types;
    if (sharding.addends == std::ssize(sharding.devices)) {
      message.type = kUnreduced;
      return;
    }
    if (sharding.addends > 1) {
      grid.push_back(sharding.addends);
      last_types.push_back(kUnreduced);
    }
    if (sharding.copies() > 1) {
      grid.push_back(sharding.copies());
      message.last_is_replicated = last_types.empty();
      if (!last_types.empty()) last_types.push_back(kReplicated);
    }
    message.type = kTiled;
    arena.Assign(HLOJIT_REPEATED(message, grid), grid);
    arena.Assign(HLOJIT_REPEATED(message, devices), sharding.devices);
    arena.Assign(HLOJIT_REPEATED(message, last_types), last_types);
  });
}

using ShardingsArgs = Get<ProgramHandle, Texts>;
template <std::vector<Port> Program::* ports>
absl::Status GetShardings(ShardingsArgs& a) {
  const Program& program = *a.object->program;
  if (program.request.partitions == 1) return Answer(a, Texts());
  std::vector<std::string> shardings;
  for (const Port& port : program.*ports) shardings.push_back(ToOpSharding(port.sharding));
  // XLA gives even an empty tuple of results a sharding, and jaxlib insists on that.
  if (shardings.empty() && ports == &Program::results) shardings.emplace_back();
  return Answer(a, a.object->KeepTexts(std::move(shardings)));
}

}  // namespace

const Extension* Extensions() {
  static constexpr Table<2> kShardings = {
      {sizeof kShardings, Extension::kShardings, nullptr},
      {WithCInterface<ShardingsArgs, GetShardings<&Program::arguments>>,
       WithCInterface<ShardingsArgs, GetShardings<&Program::results>>}};
  static constexpr Table<3> kForeignFunctions = {
      {sizeof kForeignFunctions, Extension::kForeignFunctions, &kShardings},
      {WithCInterface<TypeArgs, RegisterType>, WithCInterface<UserDataArgs, AddUserData>,
       WithCInterface<HandlerArgs, RegisterHandler>}};
  return &kForeignFunctions;
}

absl::Status ExecuteContextCreate(call::ExecuteContextCreate& a) {
  return Answer(a, new ExecuteContext);
}

absl::Status ExecuteContextDestroy(call::ExecuteContextDestroy& a) {
  delete a.object;
  return absl::OkStatus();
}

}  // namespace hlojit::pjrt
