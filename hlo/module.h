#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hlojit/hlo/computation.h"
#include "hlojit/hlo/instruction.h"
#include "hlojit/hlo/source.h"

namespace hlojit {

// An argument that any result of its shape may overwrite. The path is as an Alias's.
struct Donor {
  int64_t parameter = 0;
  DimVector path;
  bool operator==(const Donor&) const = default;
};

// A program: computations, one of which is the entry. It owns them, and moving it keeps pointers
// to them valid. Threads may read one module at the same time.
class Module {
 public:
  struct Config {
    std::string name = "module";
    int64_t replica_count = 1;
    int64_t num_partitions = 1;
    OpaqueAttrs opaque_attrs;
    std::vector<Alias> aliases;  // `input_output_alias`: results that may overwrite arguments.
    std::vector<Donor> donors;   // `buffer_donor`.
    // What the user's program calls each leaf of the result, as far as that is known.
    std::vector<std::string> result_names;

    // Device r * num_partitions + p is partition p of replica r.
    int64_t device_count() const;
  };

  Module() = default;
  Module(Module&& other) noexcept { *this = std::move(other); }
  Module& operator=(Module&& other) noexcept;
  Module Clone() const;

  Config& config() { return config_; }
  const Config& config() const { return config_; }

  // The file that errors point into.
  const SourceFile& source() const { return *source_; }
  void set_source(std::shared_ptr<const SourceFile> source) { source_ = std::move(source); }

  Computation* entry() const { return entry_; }
  void set_entry(Computation* entry) { entry_ = entry; }

  // The name is a hint, as an instruction's is.
  Computation* AddComputation(std::string name);
  // A copy, with the same callees. `original` may belong to another module, whose computations the
  // caller then has to replace.
  Computation* AddClone(const Computation& original);

  // Every computation, unused ones too, each after its callees and otherwise in the order added.
  std::vector<Computation*> PostOrder() const;
  // Destroys the computations that the entry does not reach. Returns whether there were any.
  bool RemoveDeadComputations();

 private:
  Config config_;
  std::shared_ptr<const SourceFile> source_ = std::make_shared<SourceFile>(SourceFile{"<module>"});
  std::vector<std::unique_ptr<Computation>> computations_;
  Computation* entry_ = nullptr;
};

// `roots` and all that they reach, each after its callees.
std::vector<Computation*> CalleesFirst(ComputationSpan roots);

}  // namespace hlojit
