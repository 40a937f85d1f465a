// Turns a Program into HLO, one op at a time and in order, with the real shapes in hand.
//
// That one walk also specializes a module whose types hold `?`. In
//
//   %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
//   %s = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
//   %y = stablehlo.dynamic_iota %s, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
//
// %x already has its sizes, so %n is a constant. The iota asks for the value of %s, which the
// evaluator computes from the instructions built so far, and becomes HLO's static iota. Sizes are
// also passed to functions, so each is converted once for each set of shapes and known integers
// that it is called with.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/stablehlo/known_values.h"
#include "hlojit/hlo/stablehlo/program.h"
#include "hlojit/hlo/stablehlo/shards.h"

namespace hlojit::stablehlo {

// The values from outside that the regions of a loop or a branch use. HLO's computations see only
// their parameters, so these are appended to a tuple of `first` members.
struct Captures {
  int64_t first = 0;
  std::vector<Instruction*> values;  // In the computation around the regions.
  absl::flat_hash_map<const Instruction*, int64_t> positions;
};

// A computation that is being built.
struct Scope {
  Builder builder;
  Scope* outer = nullptr;
  Captures* captures = nullptr;  // Null if only constants can come in.
  Instruction* tuple = nullptr;  // The parameter through which the captures do.
  absl::flat_hash_map<const Instruction*, Instruction*> imports;
};

// The first error sticks. Results are meaningless, and may be null, unless ok().
class Converter {
 public:
  // With `specializes`, known values pass through calls and into regions, and decide branches.
  // With `takes_shards`, every partition will run the module.
  Converter(const Program& program, Module& module, bool specializes, bool takes_shards);

  const Program& program() const { return program_; }
  bool specializes() const { return specializes_; }
  Shards& shards() { return shards_; }
  // Whether all partitions will do what is being converted, each on the same whole arrays.
  bool is_repeated_by_partitions() const { return is_repeated_by_partitions_; }
  bool ok() const { return error_.ok(); }
  const absl::Status& error() const { return error_; }
  // Records an error at `op`. An OK status changes nothing.
  void Check(const Operation& op, const absl::Status& status);

  // Adds a region of `owner` to the computation of `scope`, and gives the values that it returns.
  std::vector<Instruction*> ConvertRegion(const Operation& owner, const Region& region,
                                          Scope& scope, InstructionSpan arguments);
  // The same for the body of a manual computation, in which each partition has values of its own.
  std::vector<Instruction*> ConvertManualRegion(const Operation& owner, Scope& scope,
                                                InstructionSpan arguments);
  // A region as a computation of its own, whose parameters have the declared types.
  Computation* ConvertClosed(const Operation& owner, const Region& region, Scope* outer,
                             absl::string_view name);
  // The same for the function that `user` names with `symbol`.
  Computation* ConvertFunction(const Operation& user, const Attribute* symbol);

  // The value, if it is small and follows from constants. Otherwise null.
  const Literal* Known(const Instruction& instruction) { return known_.Of(instruction); }

 private:
  struct Specialization {
    Computation* computation = nullptr;  // Once it is converted.
    std::vector<const Literal*> known_results;
  };
  struct Function {
    absl::string_view name;
    const Operation* op;
    absl::node_hash_map<std::string, Specialization> by_arguments;
    Computation* as_declared = nullptr;  // For a custom call that names it.
    bool is_open = false;
  };
  struct Frame;

  Function* FindFunction(const Operation& user, const Attribute* symbol);
  void Open(const Operation& owner, Frame frame, InstructionSpan arguments,
            std::deque<Frame>& stack);
  const Literal* KnownInteger(const Instruction& value);
  void Call(const Operation& op, InstructionSpan operands, std::deque<Frame>& stack);
  void Return(InstructionSpan results, std::deque<Frame>& stack);

  Instruction* Import(const Operation& user, Scope& scope, Instruction* value);
  void Finish(const Operation& op, Builder& b, int first_new, Instruction* result);
  void Bind(const Operation& op, absl::Span<const ValueId> ids, InstructionSpan values,
            absl::string_view role);

  const Program& program_;
  Module& module_;
  const bool specializes_;
  bool is_repeated_by_partitions_;
  Shards shards_;
  absl::Status error_;
  absl::node_hash_map<absl::string_view, Function> functions_;
  std::vector<Instruction*> values_;  // By ValueId. No function is open twice at once.
  KnownValues known_;
  CallStacks stacks_;
  int nesting_ = 0;
  int64_t copied_ = 0;  // The work on ops that have been converted before, for other arguments.
  absl::flat_hash_set<const Operation*> converted_;  // Only if `specializes_`.
};

// One value stays bare, and any other number is a tuple.
Instruction* Packed(Builder& b, InstructionSpan values);

}  // namespace hlojit::stablehlo
