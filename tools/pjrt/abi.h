// PJRT's C interface, version 0.104, as far as hlojit implements it. The layout is PJRT's, so a
// host that has XLA's pjrt_c_api.h can use that instead; the names are our own. docs/jax.md has
// more.
//
// A plugin is a table of functions. Each takes one struct, which begins with its own size and grows
// at the end from version to version, and returns null or an error that the caller has to destroy.
// Error codes are Abseil's. What a query points to lasts as long as the object that was asked.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hlojit::pjrt {

struct Buffer;
struct Client;
struct Device;  // It is its own description too.
struct Error;
struct Event;
struct ExecuteContext;
struct LoadedProgram;  // PJRT's LoadedExecutable: a program, and the devices that run it.
struct Memory;
struct ProgramHandle;  // PJRT's Executable.

template <typename T>
struct List {
  const T* data;
  size_t size;
};
using Text = List<char>;

struct Extension {
  enum Type : int32_t { kForeignFunctions = 5, kShardings = 19 };
  size_t struct_size;
  Type type;
  const Extension* next;
};

struct Head {
  size_t struct_size;
  const Extension* extensions;
};

enum class BufferType : int32_t {
  // clang-format off
  kInvalid, kPred, kS8, kS16, kS32, kS64, kU8, kU16, kU32, kU64, kF16, kF32, kF64, kBF16, kC64,
  kC128, kF8E5M2, kF8E4M3FN, kF8E4M3B11FNUZ, kF8E5M2FNUZ, kF8E4M3FNUZ, kS4, kU4, kToken, kS2, kU2,
  kF8E4M3, kF8E3M4, kF8E8M0FNU, kF4E2M1FN,
  // clang-format on
};

struct NamedValue : Head {
  enum Type : int32_t { kText, kInteger, kIntegers, kFloat, kFlag };
  Text name;
  Type type;
  union {
    const char* text;
    int64_t integer;
    const int64_t* integers;
    float real;
    bool flag;
  };
  size_t size;  // Of the text or the integers, and otherwise 1.
};

struct Layout : Head {
  enum Type : int32_t { kOrder, kStrides };
  Head inner;
  List<int64_t> values;  // The dimensions from minor to major, or their strides in bytes.
  const void* tiles[2];
  size_t tile_count;
  Type type;
};

struct Code : Head {
  char* bytes;
  size_t size;
  Text format;  // "mlir", "hlo" or "hlo_with_config".
};

// Bytes that the caller frees with deleter(owner).
struct Owned {
  Text bytes;
  void* owner;
  void (*deleter)(void* owner);
};

// ---- The functions' arguments. What a function sets is called `result`, or is marked "out".

template <typename Result>
struct Make : Head {
  Result result;
};

template <typename Object>
struct On : Head {
  Object* object;
};

template <typename Object, typename Result>
struct Get : On<Object> {
  Result result;
};

template <typename Object, typename Key, typename Result>
struct GetBy : On<Object> {
  Key key;
  Result result;
};

struct NamedValues {
  size_t size;
  const NamedValue* data;
};

struct DeviceAttributes {
  List<NamedValue> values;
  void* owner;
  void (*deleter)(void* owner);
};

struct Texts {
  size_t count;
  const char* const* data;
  const size_t* sizes;
};

struct Dimensions {
  size_t count;
  const int64_t* dims;  // Of all the arrays, in a row.
  const size_t* ranks;
};

struct LogicalId {
  int32_t replica;
  int32_t partition;
};

struct MemoryUse {
  int64_t code_bytes, argument_bytes, result_bytes, aliased_bytes, temporary_bytes;
};

struct OnReadyArgs : On<Event> {
  void (*callback)(Error* error, void* argument);
  void* argument;
};

struct NewClientArgs : Head {
  List<NamedValue> options;
  void* key_value_store[4];
  Client* result;
};

struct CompileArgs : On<Client> {
  const Code* code;
  Text request;  // A serialized CompileOptionsProto.
  LoadedProgram* result;
};

struct DefaultAssignmentArgs : On<Client> {
  int32_t replicas;
  int32_t partitions;
  size_t size;
  int32_t* devices;  // Out, by replica and then by partition.
};

struct FromHostArgs : On<Client> {
  const void* data;
  BufferType type;
  List<int64_t> dims;
  List<int64_t> byte_strides;  // Empty for row-major order.
  int32_t may_borrow;
  Device* device;
  Memory* memory;  // If null, the device's default one.
  const Layout* layout;
  Event* done_with_data;  // Out.
  Buffer* result;
};

struct ViewArgs : On<Client> {
  void* data;
  List<int64_t> dims;
  BufferType type;
  const Layout* layout;
  Device* device;
  void (*on_delete)(void* data, void* argument);
  void* argument;
  intptr_t stream;
  Buffer* result;
  struct WithMemory;
};
struct ViewArgs::WithMemory : ViewArgs {
  Memory* memory;
};

struct ToHostArgs : On<Buffer> {
  const Layout* layout;
  void* data;  // If null, the call only sets `size`.
  size_t size;
  Event* result;
};

struct ExecuteOptions : Head {
  const void* transfer_callbacks[2];
  size_t transfer_counts[2];
  int32_t launch_id;
  List<int64_t> undonated_arguments;
  ExecuteContext* context;
};

struct ExecuteArgs : On<LoadedProgram> {
  const ExecuteOptions* options;
  Buffer* const* const* arguments;  // By device.
  size_t device_count;
  size_t argument_count;
  Buffer** const* results;  // Out, by device.
  Event** done;             // Out, by device, unless it is null.
  Device* only_device;      // If set, the program runs there, and not where it was loaded.
};

struct DeserializeArgs : On<Client> {
  Text bytes;
  LoadedProgram* result;
  struct WithRequest;
};
struct DeserializeArgs::WithRequest : DeserializeArgs {
  Text request;  // If not empty, it takes the place of the saved one.
};

// ---- The table

inline constexpr int kFunctionCount = 135;

struct Api : Head {
  struct Version : Head {
    int32_t major_number;
    int32_t minor_number;
  } version;
  Error* (*functions[kFunctionCount])(void* arguments);
};

// For each function NAME, the struct that it takes is call::NAME.
namespace call {
#define HLOJIT_PJRT_FUNCTION(slot, name, ...) \
  struct name : __VA_ARGS__ {                 \
    static constexpr int kSlot = slot;        \
  };
#include "hlojit/pjrt/functions.def"
#undef HLOJIT_PJRT_FUNCTION
}  // namespace call

// For a host: sets the struct's size, and calls its function.
template <typename Arguments>
Error* Call(const Api& api, Arguments& arguments) {
  arguments.struct_size = sizeof arguments;
  return api.functions[Arguments::kSlot](&arguments);
}

}  // namespace hlojit::pjrt

extern "C" const hlojit::pjrt::Api* GetPjrtApi();
