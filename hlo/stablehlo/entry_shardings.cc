// JAX leaves the sharding of many results, and of some arguments, to the compiler. Any choice gives
// the right values, but a result that is laid out as the arguments were can go into the next call
// as it is. So shardings flow forward through the program: a result takes that of its first operand
// whose cut dimensions it has too, in the same places and of the same sizes.
#include "hlojit/hlo/stablehlo/entry_shardings.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/rules/limits.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/ops/ops.h"
#include "hlojit/hlo/stablehlo/shardy.h"
#include "hlojit/hlo/status.h"

namespace hlojit::stablehlo {
namespace {

// Empty while an argument's sharding is still open. Values that are one array share theirs.
using Choice = std::optional<Sharding>;
using Choices = std::vector<Choice*>;  // Null where nothing is known.

class Propagation {
 public:
  Propagation(const Program& program, int64_t partitions)
      : program_(program), partitions_(partitions), choices_(program.values.size()) {
    for (const Operation& op : program.module.regions[0].ops) {
      const auto* name = As<absl::string_view>(Find(op.attributes, "sym_name"));
      if (name != nullptr && op.regions.size() == 1) functions_[*name].body = &op.regions[0];
    }
  }

  Choice* Keep(Choice choice) { return &kept_.emplace_back(std::move(choice)); }

  // Gives the choices for what the region returns.
  Choices Walk(const Region& region, const Choices& arguments, int depth = 0) {
    Choices operands;
    if (depth > kMaxDepth) return operands;
    Assign(region.arguments, arguments);
    for (const Operation& op : region.ops) {
      operands.clear();
      for (const ValueId id : op.operands) operands.push_back(choices_[id]);
      if (op.row != nullptr) Assign(op.results, ResultsOf(op, operands, depth));
    }
    return operands;
  }

 private:
  static constexpr int kMaxDepth = 100;  // Bounds the recursion; deeper results are replicated.

  struct Function {
    const Region* body = nullptr;
    std::optional<Choices> results;  // Of its first call, which serve for the others too.
  };

  void Assign(absl::Span<const ValueId> ids, const Choices& choices) {
    for (size_t i = 0; i < std::min(ids.size(), choices.size()); ++i) choices_[ids[i]] = choices[i];
  }

  // An annotation that makes no sense is the converter's to report, if it matters.
  Choice* KeepIfValid(absl::StatusOr<Sharding> sharding) {
    return sharding.ok() ? Keep(*std::move(sharding)) : nullptr;
  }

  Choices ResultsOf(const Operation& op, const Choices& operands, int depth) {
    if (const Attribute* constraint = Find(op.attributes, "sharding")) {
      return {KeepIfValid(ReadSharding(program_, constraint, partitions_))};
    }
    if (op.row->convert == Identity || op.row->convert == OptimizationBarrier) return operands;
    if (op.row->convert == ManualComputation) return OfManualComputation(op, operands);
    if (op.row->convert == While && op.regions.size() == 2) {
      return Walk(op.regions[1], operands, depth + 1);
    }
    const auto* callee = As<absl::string_view>(Find(op.attributes, "callee"));
    if (const auto found = callee != nullptr ? functions_.find(*callee) : functions_.end();
        found != functions_.end()) {
      Function& function = found->second;
      if (!function.results) {
        function.results.emplace();
        function.results = Walk(*function.body, operands, depth + 1);
      }
      return *function.results;
    }
    Choices results;
    for (const ValueId id : op.results) results.push_back(Inherited(op, program_.TypeOf(id)));
    return results;
  }

  Choices OfManualComputation(const Operation& op, const Choices& operands) {
    const auto read = [&](absl::string_view key, size_t i) {
      return KeepIfValid(ReadSharding(program_, Find(op.attributes, key), i, partitions_));
    };
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] == nullptr || operands[i]->has_value()) continue;
      if (const Choice* wanted = read("in_shardings", i)) *operands[i] = *wanted;
    }
    Choices results;
    for (size_t i = 0; i < op.results.size(); ++i) results.push_back(read("out_shardings", i));
    return results;
  }

  Choice* Inherited(const Operation& op, const Shape& result) {
    for (const ValueId id : op.operands) {
      if (choices_[id] == nullptr || !choices_[id]->has_value()) continue;
      Sharding sharding = **choices_[id];
      const Shape& operand = program_.TypeOf(id);
      bool fits = !sharding.is_replicated() && sharding.addends == 1 &&
                  operand.rank() == sharding.tiles.size();
      for (int64_t d = 0; d < operand.rank() && fits; ++d) {
        fits = sharding.tiles[d] == 1 || (d < result.rank() && result.dim(d) == operand.dim(d));
      }
      sharding.tiles.resize(result.rank(), 1);
      if (fits) return Keep(std::move(sharding));
    }
    return nullptr;
  }

  const Program& program_;
  const int64_t partitions_;
  Choices choices_;  // By ValueId.
  std::deque<Choice> kept_;
  absl::flat_hash_map<absl::string_view, Function> functions_;
};

absl::StatusOr<Choice> Declared(const Program& program, const Dictionary& attributes,
                                const Shape& type, int64_t partitions) {
  if (partitions == 1) return Choice();
  if (const Attribute* attribute = Find(attributes, "sdy.sharding")) {
    HLOJIT_ASSIGN_OR_RETURN(Sharding sharding, ReadSharding(program, attribute, partitions));
    HLOJIT_RETURN_IF_ERROR(ShardShape(type, sharding).status());
    return sharding;
  }
  const auto* older = As<absl::string_view>(Find(attributes, "mhlo.sharding"));
  if (older == nullptr || older->empty() || *older == "{replicated}") return Choice();
  return Unimplemented("this module's shardings are GSPMD's, and hlojit reads Shardy's\n",
                       "note: in JAX, leave jax_use_shardy_partitioner on");
}

Sharding Final(const Choice* choice, const Dictionary& attributes, const Shape& type,
               int64_t partitions) {
  const bool is_usable = choice != nullptr && choice->has_value() && !(*choice)->is_replicated() &&
                         ShardShape(type, **choice).ok();
  Sharding sharding = is_usable ? **choice : Replicated(type.rank(), partitions);
  if (const auto* kind = As<absl::string_view>(Find(attributes, "mhlo.memory_kind"))) {
    sharding.memory_kind = std::string(*kind);
  }
  return sharding;
}

}  // namespace

absl::StatusOr<EntryShardings> ChooseShardings(const Program& program, const Operation& function,
                                               int64_t partitions) {
  if (partitions > kMaxDevices) {
    return Unimplemented("the module is for more than ", kMaxDevices, " devices");
  }
  const Region& body = function.regions[0];
  Propagation propagation(program, partitions);
  Choices arguments;
  for (const ValueId id : body.arguments) {
    const Dictionary& attributes = AttributesOf(function, "arg_attrs", arguments.size());
    HLOJIT_ASSIGN_OR_RETURN(Choice declared,
                            Declared(program, attributes, program.TypeOf(id), partitions));
    arguments.push_back(propagation.Keep(std::move(declared)));
  }
  Choices results = partitions > 1 ? propagation.Walk(body, arguments) : Choices();

  EntryShardings chosen;
  for (size_t i = 0; i < arguments.size(); ++i) {
    chosen.arguments.push_back(Final(arguments[i], AttributesOf(function, "arg_attrs", i),
                                     program.TypeOf(body.arguments[i]), partitions));
  }
  results.resize(ReturnedBy(body).size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Dictionary& attributes = AttributesOf(function, "res_attrs", i);
    const Shape& type = program.TypeOf(ReturnedBy(body)[i]);
    HLOJIT_ASSIGN_OR_RETURN(const Choice declared, Declared(program, attributes, type, partitions));
    chosen.results.push_back(
        Final(declared ? &declared : results[i], attributes, type, partitions));
  }
  return chosen;
}

}  // namespace hlojit::stablehlo
