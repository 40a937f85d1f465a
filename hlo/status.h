// Error plumbing: absl::Status for whatever input can cause, HLOJIT_CHECK for our own bugs.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define HLOJIT_RETURN_IF_ERROR(...)                                        \
  do {                                                                     \
    if (absl::Status hlojit_status = (__VA_ARGS__); !hlojit_status.ok()) { \
      return hlojit_status;                                                \
    }                                                                      \
  } while (false)

#define HLOJIT_CONCAT_INNER(a, b) a##b
#define HLOJIT_CONCAT(a, b) HLOJIT_CONCAT_INNER(a, b)
#define HLOJIT_ASSIGN_OR_RETURN_INNER(result, lhs, ...) \
  auto result = (__VA_ARGS__);                          \
  if (!result.ok()) return result.status();             \
  lhs = *std::move(result)
#define HLOJIT_ASSIGN_OR_RETURN(lhs, ...) \
  HLOJIT_ASSIGN_OR_RETURN_INNER(HLOJIT_CONCAT(hlojit_result_, __LINE__), lhs, __VA_ARGS__)

#define HLOJIT_CHECK(...) \
  ((__VA_ARGS__) ? void() : ::hlojit::internal::CheckFailed(__FILE__, __LINE__, #__VA_ARGS__))
#define HLOJIT_UNREACHABLE() ::hlojit::internal::CheckFailed(__FILE__, __LINE__, "unreachable")

namespace hlojit {

template <typename... Pieces>
absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status Unimplemented(const Pieces&... pieces) {
  return absl::UnimplementedError(absl::StrCat(pieces...));
}

namespace internal {
[[noreturn]] void CheckFailed(const char* file, int line, const char* condition);
}  // namespace internal

}  // namespace hlojit
