// The functions of functions.def, as C++ has them. api.cc gives them their C form.
#pragma once

#include <iterator>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/status.h"
#include "hlojit/pjrt/abi.h"

namespace hlojit::pjrt {

#define HLOJIT_PJRT_FUNCTION(slot, name, ...) absl::Status name(call::name& a);
#include "hlojit/pjrt/functions.def"
#undef HLOJIT_PJRT_FUNCTION

struct Error {
  absl::Status status;
};

// Whether the caller's struct has all of Struct's members. Its size leaves out the final padding.
template <typename Struct>
bool Has(const Head& arguments) {
  return arguments.struct_size + alignof(Struct) > sizeof(Struct);
}

// Null if the caller's version lacks the members that Longer adds.
template <typename Longer, typename Struct>
const Longer* IfPresent(const Struct& arguments) {
  return Has<Longer>(arguments) ? static_cast<const Longer*>(&arguments) : nullptr;
}

// No exception leaves it, and `function` touches nothing beyond the struct that it was given.
template <typename Struct, absl::Status (*function)(Struct&)>
Error* WithCInterface(void* arguments) {
  absl::Status status = ExceptionsToStatus([&] {
    if (Has<Struct>(*static_cast<Head*>(arguments))) {
      return function(*static_cast<Struct*>(arguments));
    }
    return InvalidArgument("a PJRT function that takes ", sizeof(Struct), " bytes was given ",
                           static_cast<Head*>(arguments)->struct_size);
  });
  return status.ok() ? nullptr : new Error{std::move(status)};
}

// For the many functions that only answer a question.
absl::Status Answer(auto& arguments, auto result) {
  arguments.result = result;
  return absl::OkStatus();
}

template <typename Range>
auto ListOf(const Range& range) {
  return List<typename Range::value_type>{range.data(), range.size()};
}
inline absl::string_view View(Text text) { return {text.data, text.size}; }

inline Owned Give(std::string bytes) {
  auto* owner = new std::string(std::move(bytes));
  return {ListOf(*owner), owner, [](void* string) { delete static_cast<std::string*>(string); }};
}

// The first of the chain.
const Extension* Extensions();

// All work is done by the time that a function returns, so an event only tells how it went.
Event* FinishedEvent(const absl::Status& outcome = absl::OkStatus());

}  // namespace hlojit::pjrt
