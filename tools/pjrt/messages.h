// The messages of pjrt.proto, under short names.
#pragma once

#include <string>

#include "hlojit/hlo/proto/protobuf.h"
#include "pjrt.pb-c.h"

namespace hlojit::proto {

#define HLOJIT_PJRT_MESSAGE(Name, name)                              \
  using Name = Hlojit__Pjrt__##Name;                                 \
  template <>                                                        \
  inline const ProtobufCMessageDescriptor* const kDescriptor<Name> = \
      &hlojit__pjrt__##name##__descriptor;
HLOJIT_PJRT_MESSAGE(BuildOptions, build_options)
HLOJIT_PJRT_MESSAGE(CompileRequest, compile_request)
HLOJIT_PJRT_MESSAGE(DeviceAssignment, device_assignment)
HLOJIT_PJRT_MESSAGE(ModuleConfig, module_config)
HLOJIT_PJRT_MESSAGE(ModuleSignature, module_signature)
HLOJIT_PJRT_MESSAGE(ModuleWithConfig, module_with_config)
HLOJIT_PJRT_MESSAGE(OpSharding, op_sharding)
HLOJIT_PJRT_MESSAGE(OptionValue, option_value)
HLOJIT_PJRT_MESSAGE(PartitionDevices, partition_devices)
HLOJIT_PJRT_MESSAGE(SavedCall, saved_call)
HLOJIT_PJRT_MESSAGE(SavedProgram, saved_program)
HLOJIT_PJRT_MESSAGE(SavedShape, saved_shape)
HLOJIT_PJRT_MESSAGE(SavedSharding, saved_sharding)
#undef HLOJIT_PJRT_MESSAGE

// The bytes of the message that `fill` makes in an arena.
template <typename Message, typename Fill>
std::string Packed(const Fill& fill) {
  Arena arena;
  Message* message = nullptr;
  fill(arena, arena.New(message));
  return std::string(View(arena.Pack(*message)));
}

}  // namespace hlojit::proto
