#include "hlojit/hlo/stablehlo/entry.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/builder.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/hlo/stablehlo/op_table.h"
#include "hlojit/hlo/stablehlo/shardy.h"
#include "hlojit/hlo/status.h"

namespace hlojit::stablehlo {
namespace {

absl::string_view StringIn(const Dictionary& attributes, absl::string_view key) {
  const auto* string = As<absl::string_view>(Find(attributes, key));
  return string != nullptr ? *string : "";
}

std::optional<DimVector> IntegersUnder(const Dictionary& attributes, absl::string_view key) {
  const Attribute* attribute = Find(attributes, key);
  return attribute != nullptr ? IntegersIn(*attribute) : std::nullopt;
}

std::optional<int64_t> IntegerUnder(const Dictionary& attributes, absl::string_view key) {
  const std::optional<DimVector> integers = IntegersUnder(attributes, key);
  return integers && integers->size() == 1 ? std::optional((*integers)[0]) : std::nullopt;
}

bool IsFunction(const Operation& op) { return op.row == FindOp("func") && op.regions.size() == 1; }

const Operation* FunctionNamed(const Program& program, absl::string_view name) {
  for (const Operation& op : program.module.regions[0].ops) {
    if (StringIn(op.attributes, "sym_name") == name && IsFunction(op)) return &op;
  }
  return nullptr;
}

absl::StatusOr<const Operation*> MainFunction(const Program& program) {
  if (program.module.regions.size() != 1) return InvalidArgument("a module has one region");
  if (const Operation* main = FunctionNamed(program, "main")) return main;
  std::vector<const Operation*> public_ones;
  for (const Operation& op : program.module.regions[0].ops) {
    if (op.row == nullptr) return program.Locate(UnknownOp(op.name), op);
    if (IsFunction(op) && StringIn(op.attributes, "sym_visibility") != "private") {
      public_ones.push_back(&op);
    }
  }
  if (public_ones.size() == 1) return public_ones[0];
  return InvalidArgument("the module has ", public_ones.size(),
                         " public functions, and none is @main");
}

// jax.export may wrap the user's function in one that works out the symbolic sizes. Only the inner
// one has the arguments' names.
absl::flat_hash_map<ValueId, const Location*> WrappedLocations(const Program& program,
                                                               const Region& body) {
  constexpr absl::string_view kWrapped = "_wrapped_jax_export_main";
  absl::flat_hash_map<ValueId, const Location*> locations;
  const Operation* wrapped = FunctionNamed(program, kWrapped);
  for (const Operation& op : body.ops) {
    if (wrapped == nullptr || StringIn(op.attributes, "callee") != kWrapped) continue;
    const std::vector<ValueId>& arguments = wrapped->regions[0].arguments;
    for (size_t i = 0; i < std::min(arguments.size(), op.operands.size()); ++i) {
      locations[op.operands[i]] = program.values[arguments[i]].location;
    }
  }
  return locations;
}

Instruction* AddParameter(Builder& b, const Shape& type, SourceRange range,
                          const Metadata& metadata) {
  const std::string name = !metadata.op_name.empty()
                               ? Printable(metadata.op_name)
                               : absl::StrCat("arg", b.computation().parameters().size());
  Instruction* parameter = b.Parameter(type, name);
  parameter->set_origin(std::make_shared<Origin>(Origin{name, range, metadata}));
  return parameter;
}

// jax.export's @main takes a platform's index if there are several, then tokens, and then the
// arguments that are used. The module takes the unused ones too, as the user's function does.
absl::Status AddParameters(const Program& program, const JaxExport* exported, Entry& entry) {
  Builder b(*entry.signature.entry());
  const Region& body = entry.function->regions[0];
  const auto wrapped = WrappedLocations(program, body);
  const auto add_next = [&] {
    const ValueId id = body.arguments[entry.parameters.size()];
    const Value& argument = program.values[id];
    Metadata metadata = MetadataOf(wrapped.contains(id) ? wrapped.at(id) : argument.location);
    // Outside its jax.export file, a module does not list its platforms, so its caller has to
    // choose.
    const Dictionary& attributes =
        AttributesOf(*entry.function, "arg_attrs", entry.parameters.size());
    if (const absl::string_view name = StringIn(attributes, "jax.global_constant"); !name.empty()) {
      metadata.op_name = std::string(name);
    }
    entry.parameters.push_back(AddParameter(b, *argument.type, argument.range, metadata));
  };
  const size_t kept = exported != nullptr ? exported->kept.size() : 0;
  if (exported != nullptr && exported->platforms.size() > 1) {
    entry.parameters.push_back(nullptr);
    // Without a CPU among them, the first will do as long as it has no calls of its own.
    entry.platform = (std::ranges::find(exported->platforms, "cpu") - exported->platforms.begin()) %
                     exported->platforms.size();
  }
  if (entry.parameters.size() + kept > body.arguments.size()) {
    return InvalidArgument("this jax.export file lists more arguments than its module takes");
  }
  while (entry.parameters.size() + kept < body.arguments.size()) add_next();
  for (int i = 0; exported != nullptr && i < exported->arguments.size(); ++i) {
    if (std::ranges::binary_search(exported->kept, i)) {
      add_next();
    } else {
      AddParameter(b, exported->arguments[i], {}, {.op_type = std::string(kDroppedArgument)});
    }
  }
  return absl::OkStatus();
}

void AddDonations(const Program& program, Entry& entry, size_t result_count) {
  Module::Config& config = entry.signature.config();
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    if (entry.parameters[i] == nullptr) continue;
    const int64_t number = entry.parameters[i]->attrs<ParameterAttrs>().number;
    const Dictionary& attributes = AttributesOf(*entry.function, "arg_attrs", i);
    if (const std::optional<int64_t> result = IntegerUnder(attributes, "tf.aliasing_output")) {
      config.aliases.push_back(
          {result_count == 1 && *result == 0 ? DimVector() : DimVector{*result}, number});
    } else if (IntegerUnder(attributes, "jax.buffer_donor") == 1) {
      config.donors.push_back({number});
    }
  }
  // TensorFlow lists them on the module, as HLO does.
  const auto* listed = As<List>(Find(program.module.attributes, "mhlo.input_output_alias"));
  for (const Attribute* item : listed != nullptr && config.aliases.empty() ? *listed : List()) {
    const Dictionary& source = OrEmpty(Find(OrEmpty(item), "alias"));
    const std::optional<DimVector> result = IntegersUnder(OrEmpty(item), "output_index");
    const std::optional<int64_t> number = IntegerUnder(source, "parameter_number");
    if (!result || !number) continue;
    config.aliases.push_back({result_count == 1 && *result == DimVector{0} ? DimVector() : *result,
                              *number,
                              IntegersUnder(source, "parameter_index").value_or(DimVector())});
  }
}

bool HasManualComputation(const Operation& op) {
  const auto has = [](const Region& region) {
    return std::ranges::any_of(region.ops, HasManualComputation);
  };
  return op.name == "sdy.manual_computation" || std::ranges::any_of(op.regions, has);
}

absl::Status AddShardings(const Program& program, Entry& entry) {
  const int64_t partitions = entry.signature.config().num_partitions;
  entry.shardings = ChooseShardings(program, *entry.function, partitions);
  const auto has_addends = [](const std::vector<Sharding>& shardings) {
    return std::ranges::count(shardings, 1, &Sharding::addends) < shardings.size();
  };
  entry.takes_shards =
      partitions > 1 && (HasManualComputation(program.module) ||
                         (entry.shardings.ok() && (has_addends(entry.shardings->arguments) ||
                                                   has_addends(entry.shardings->results))));
  if (!entry.takes_shards) return absl::OkStatus();
  HLOJIT_RETURN_IF_ERROR(entry.shardings.status());
  if (entry.signature.config().replica_count > 1) {
    return Unimplemented("a module with a manual computation cannot have several replicas");
  }
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    if (Instruction* parameter = entry.parameters[i]) {
      parameter->set_shape(*ShardShape(parameter->shape(), entry.shardings->arguments[i]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Entry> FindEntry(const Program& program, const JaxExport* exported) {
  Entry entry;
  HLOJIT_ASSIGN_OR_RETURN(entry.function, MainFunction(program));
  entry.signature.set_source(program.source);
  entry.signature.set_entry(entry.signature.AddComputation("main"));
  HLOJIT_RETURN_IF_ERROR(AddParameters(program, exported, entry));

  Module::Config& config = entry.signature.config();
  const Dictionary& attributes = program.module.attributes;
  if (const absl::string_view name = StringIn(attributes, "sym_name"); !name.empty()) {
    config.name = std::string(name);
  }
  config.replica_count = IntegerUnder(attributes, "mhlo.num_replicas").value_or(1);
  config.num_partitions = IntegerUnder(attributes, "mhlo.num_partitions").value_or(1);
  if (std::min(config.replica_count, config.num_partitions) < 1 ||
      std::max(config.replica_count, config.num_partitions) > INT32_MAX) {
    return program.Locate(
        InvalidArgument("the numbers of replicas and partitions have to be 1 to ", INT32_MAX),
        program.module);
  }

  HLOJIT_RETURN_IF_ERROR(program.Locate(AddShardings(program, entry), *entry.function));
  const absl::Span<const ValueId> results = ReturnedBy(entry.function->regions[0]);
  AddDonations(program, entry, results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    Shape type = program.TypeOf(results[i]);
    if (entry.takes_shards) type = *ShardShape(type, entry.shardings->results[i]);
    const absl::string_view name =
        StringIn(AttributesOf(*entry.function, "res_attrs", i), "jax.result_info");
    for (Shape& leaf : type.Leaves()) {
      entry.results.push_back(std::move(leaf));
      config.result_names.emplace_back(type.is_tuple() ? "" : name);
    }
  }
  if (std::ranges::all_of(config.result_names, &std::string::empty)) config.result_names.clear();
  return entry;
}

}  // namespace hlojit::stablehlo
