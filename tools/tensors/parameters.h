// The arrays that a computation takes, and the names by which users know them.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "hlojit/hlo/computation.h"

namespace hlojit {

// A parameter, or one array in a tuple parameter.
struct ParameterArray {
  const Instruction* parameter;
  std::string name;  // `p`, or `p.1.0` within a tuple.
  Shape shape;

  // "parameter 1 (p.1.0)".
  std::string Describe() const;
};

// Depth first, without tokens.
std::vector<ParameterArray> ParameterArrays(const Computation& computation);

// Maps to positions in `arrays`. Beside its own name, a parameter answers to those of the user's
// program: `x` for `x.1`, its metadata's op_name, and `params.a.w` and `a.w` for JAX's
// `params['a']['w']`. A name that could mean two arrays means neither.
absl::flat_hash_map<std::string, int> IndexByName(const std::vector<ParameterArray>& arrays);

// What the user's program calls it, such as `params['a']['w']`. Empty if that is not known.
absl::string_view PathOf(const ParameterArray& array);
// Of that path: params, a, w.
std::vector<absl::string_view> KeysInPath(absl::string_view path);

// Whether it is an argument that nothing reads, and for which jax.export has kept no name.
bool IsDropped(const ParameterArray& array);

// For the end of an error: "\nnote: the parameters are x: f32[2], ...".
std::string ParametersNote(absl::Span<const ParameterArray> arrays);
// The first few, with commas between them.
std::string Listed(absl::Span<const std::string> items);

// `name` without the digits at its end.
absl::string_view WithoutNumber(absl::string_view name);

}  // namespace hlojit
