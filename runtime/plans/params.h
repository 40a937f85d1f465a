#pragma once

#include <string>
#include <type_traits>

namespace hlojit {

// A routine's parameters as RoutineCall::params. Padding would make equal plans differ.
template <typename Params>
std::string ParamBytes(const Params& params) {
  static_assert(std::has_unique_object_representations_v<Params>);
  return {reinterpret_cast<const char*>(&params), sizeof(params)};
}

}  // namespace hlojit
