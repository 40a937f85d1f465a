// The tensor file formats. Errors give the cause; the caller adds the file's name.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/hlo/literal.h"
#include "hlojit/tools/tensors/stored_tensor.h"

namespace hlojit {

// Reads versions 1 to 3, in either element order and either byte order.
bool IsNpy(absl::string_view bytes);
absl::StatusOr<StoredTensor> ParseNpy(absl::string_view bytes, Shard shard = {});
std::string SerializeNpy(const Literal& array);

// The key of array `i`: its name, or past the end of `names` its number.
inline std::string KeyOf(size_t i, Names names) {
  return i < names.size() ? names[i] : absl::StrCat(i);
}

// Archives are read in the order stored.
bool IsNpz(absl::string_view bytes);
absl::StatusOr<std::vector<StoredTensor>> ParseNpz(absl::string_view bytes, Shard shard = {});
absl::StatusOr<std::string> SerializeNpz(absl::Span<const Literal> arrays, Names names = {});

bool IsSafetensors(absl::string_view bytes);
absl::StatusOr<std::vector<StoredTensor>> ParseSafetensors(absl::string_view bytes,
                                                           Shard shard = {});
absl::StatusOr<std::string> SerializeSafetensors(absl::Span<const Literal> arrays,
                                                 Names names = {});

}  // namespace hlojit
