// A custom call's `backend_config` as values. `{uplo = 76 : ui8}`, as JAX writes it, and
// `{"uplo": 76}` both give an int64_t under "uplo".
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "hlojit/hlo/shape.h"

namespace hlojit {

// Empty for a config that is no dictionary: that text is for its target alone to understand.
struct CustomCallOptions {
  // A value of any other form is a string of its text.
  using Value = std::variant<bool, int64_t, double, std::string, std::vector<DimVector>>;
  std::map<std::string, Value, std::less<>> values;

  // Null if the key is missing, or its value is no T.
  template <typename T>
  const T* Find(absl::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? nullptr : std::get_if<T>(&found->second);
  }
};

}  // namespace hlojit
