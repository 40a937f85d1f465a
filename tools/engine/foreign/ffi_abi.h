// The binary interface of XLA's foreign function interface, version 0.3, from the caller's side.
// Element types have HLO's numbers, and error codes Abseil's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hlojit::engine::ffi {

struct Error;
struct Future;
struct Context;

// Most structs begin with their own size, so that they can grow at the end.
template <typename Struct>
struct Sized {  // NOLINT(bugprone-crtp-constructor-accessibility): it has to be an aggregate.
  size_t struct_size = sizeof(Struct);
  void* extensions = nullptr;
};

struct Bytes {
  const char* data;
  size_t size;
};

struct Array : Sized<Array> {
  int32_t type;
  void* data;
  int64_t rank;
  const int64_t* dims;
};

// Operands or results.
struct Arrays : Sized<Arrays> {
  static constexpr int32_t kIsArray = 1;
  int64_t count = 0;
  const int32_t* kinds = nullptr;
  Array* const* items = nullptr;
};

// The call's options, sorted by name. An item is a List, Attributes, a Scalar or Bytes.
struct Attributes : Sized<Attributes> {
  enum Kind : int32_t { kList = 1, kDictionary, kScalar, kString };
  struct List {
    int32_t type;
    size_t count;
    const void* data;
  };
  struct Scalar {
    int32_t type;
    const void* value;
  };
  int64_t count = 0;
  const Kind* kinds = nullptr;
  const Bytes* const* names = nullptr;
  const void* const* items = nullptr;
};

// The first happens once, when the call is compiled, and the others on each run.
enum Stage : int32_t { kInstantiate, kPrepare, kInitialize, kExecute, kStageCount };

// What a handler can ask of its caller. ffi_services.cc has the functions' types.
struct Services : Sized<Services> {
  struct Version : Sized<Version> {
    int32_t major_number = 0;
    int32_t minor_number = 3;
  } version;
  const void* internals = nullptr;
  void* functions[18];
};

struct CallFrame : Sized<CallFrame> {
  const Services* services;
  Context* context;
  Stage stage;
  Arrays operands;
  Arrays results;
  Attributes attributes;
  Future* future = nullptr;  // Set by a handler that returns before its work is done.
};

// Returns null on success.
using Handler = Error* (*)(CallFrame*);

}  // namespace hlojit::engine::ffi
