// StableHLO as MLIR text, as portable bytecode, or in a jax.export file. ParseModule and
// ParseModuleProto read all three too, so this header is needed only for a module's shardings, and
// for one with `?` in its types, which has to be told the shapes of its arguments.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "hlojit/hlo/module.h"
#include "hlojit/hlo/sharding.h"

namespace hlojit {

// Whether a file's contents begin as one of the three forms does.
bool IsStableHlo(absl::string_view contents);

// A module as it was read. Cheap to copy, and threads may use one at the same time.
class StableHlo {
 public:
  // Keeps no reference to `contents`. An error gives `file_name`, and the line and column or the
  // op.
  static absl::StatusOr<StableHlo> Parse(absl::string_view contents,
                                         std::string file_name = "<stablehlo>");

  // The entry's parameters with their names, and nothing else. Their sizes may be kUnknownSize.
  const Computation& signature() const;
  // The arrays and tokens that the entry takes and gives, with tuples flattened depth first.
  std::vector<Shape> argument_shapes() const;
  std::vector<Shape> result_shapes() const;
  // How those lie on the module's partitions: as it says, or where it does not, as we choose.
  //
  // A module with a manual computation (JAX's shard_map and pmap) becomes one that each partition
  // runs on its shards, and the shapes above are theirs. Any other with shardings computes on whole
  // arrays, and becomes a module of one partition.
  struct Shardings {
    std::vector<Sharding> arguments;
    std::vector<Sharding> results;
  };
  absl::StatusOr<Shardings> shardings() const;
  // Whether an argument has an unknown size.
  bool is_polymorphic() const;

  // A verified module for arguments of these shapes, which may be left out unless is_polymorphic().
  // Returns InvalidArgument if they do not fit the parameters or fail a shape assertion, and
  // Unimplemented, pointing at the op, for one that HLO lacks.
  absl::StatusOr<Module> ToModule(absl::Span<const Shape> argument_shapes = {}) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

// Both steps at once.
absl::StatusOr<Module> ParseStableHlo(absl::string_view contents,
                                      std::string file_name = "<stablehlo>",
                                      absl::Span<const Shape> argument_shapes = {});

// The op_type in the metadata of a parameter that jax.export has dropped, since nothing reads it.
inline constexpr absl::string_view kDroppedArgument = "dropped_argument";

}  // namespace hlojit
