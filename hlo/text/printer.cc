#include "hlojit/hlo/printer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/text/alias_syntax.h"
#include "hlojit/hlo/text/annotations.h"
#include "hlojit/hlo/text/attr_syntax.h"
#include "hlojit/hlo/text/literal_syntax.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/hlo/text/result_names.h"
#include "hlojit/hlo/text/shape_syntax.h"

namespace hlojit {
namespace text {
namespace {

// What XLA's lexer takes for a keyword, unless `%` precedes it.
constexpr absl::string_view kKeywords[] = {
    "ENTRY",      "FileLocations", "FileNames", "FunctionNames", "HloModule",
    "ROOT",       "StackFrames",   "false",     "inf",           "last_tile_dim_replicate",
    "manual",     "maximal",       "nan",       "replicated",    "shard_as",
    "shard_like", "true",          "unknown",   "unreduced"};

std::string Escaped(const std::string& name) {
  return std::ranges::count(kKeywords, name) > 0 ? "%" + name : name;
}

// `roots` and all that they reach, each after its children, in an order that depends on nothing
// else.
template <typename T, typename F>
std::vector<T*> DepthFirst(const std::vector<T*>& roots, const F& children_of) {
  std::vector<T*> order;
  absl::flat_hash_set<T*> opened;
  std::vector<std::pair<T*, bool>> stack;  // With whether its children are done.
  const auto push = [&](const auto& nodes) {
    for (size_t i = nodes.size(); i-- > 0;) stack.emplace_back(nodes[i], false);
  };
  for (push(roots); !stack.empty();) {
    const auto [node, children_done] = stack.back();
    stack.pop_back();
    if (children_done) {
      order.push_back(node);
    } else if (opened.insert(node).second) {
      stack.emplace_back(node, true);
      push(children_of(*node));
    }
  }
  return order;
}

std::vector<Instruction*> CanonicalOrder(const Computation& computation) {
  std::vector<Instruction*> roots(computation.parameters().begin(), computation.parameters().end());
  if (computation.root() != nullptr) roots.push_back(computation.root());
  std::ranges::copy(computation.PostOrder(), std::back_inserter(roots));
  return DepthFirst(roots, [](const Instruction& user) { return user.operands(); });
}

std::vector<Computation*> CanonicalOrder(const Module& module) {
  std::vector<Computation*> roots = module.PostOrder();
  if (module.entry() != nullptr) roots.insert(roots.begin(), module.entry());
  return DepthFirst(roots, [](const Computation& caller) {
    std::vector<Computation*> callees;
    for (const Instruction* instruction : CanonicalOrder(caller)) {
      std::ranges::copy(instruction->callees(), std::back_inserter(callees));
    }
    return callees;
  });
}

bool BitcastDependsOnLayout(const Instruction& instruction) {
  return instruction.is(Opcode::kBitcast) || std::ranges::any_of(instruction.uses(), [](Use use) {
           return use.user->is(Opcode::kBitcast);
         });
}

int64_t ElementCount(const Shape& shape) {
  int64_t count = shape.is_tuple() ? 0 : shape.element_count();
  for (const Shape& element : shape.elements()) count += ElementCount(element);
  return count;
}

class Printer {
 public:
  explicit Printer(const PrintOptions& options) : options_(options) {}

  std::string Print(const Module& module) && {
    const Module::Config& config = module.config();
    out_ = "HloModule " + Escaped(options_.canonical_names ? "module" : CleanName(config.name));
    if (config.replica_count != 1) absl::StrAppend(&out_, ", replica_count=", config.replica_count);
    if (config.num_partitions != 1) {
      absl::StrAppend(&out_, ", num_partitions=", config.num_partitions);
    }
    if (options_.annotations && !config.aliases.empty()) {
      absl::StrAppend(&out_, ", ", kAliasesKey, "=",
                      AliasesText(config.aliases, /*of_module=*/true));
    }
    if (options_.annotations && !config.donors.empty()) {
      absl::StrAppend(&out_, ", ", kDonorsKey, "=", DonorsText(config.donors));
    }
    AppendOpaque(WithResultNames(config));
    out_ += '\n';
    const auto order = options_.canonical_names ? CanonicalOrder(module) : module.PostOrder();
    AssignNames(order, "c");
    for (const Computation* computation : order) {
      absl::StrAppend(&out_, computation == module.entry() ? "\nENTRY " : "\n");
      AppendComputation(*computation);
    }
    return std::move(out_);
  }

  std::string Print(const Instruction& instruction) && {
    const auto name = [&](const Instruction* named) {
      const bool has_name = !options_.canonical_names && !named->name().empty();
      names_[named] = has_name ? Escaped(CleanName(named->name()))
                               : absl::StrCat(Name(named->opcode()), ".", named->id());
    };
    name(&instruction);
    std::ranges::for_each(instruction.operands(), name);
    for (const Computation* callee : instruction.callees()) {
      names_[callee] = Escaped(CleanName(callee->name()));
    }
    AppendInstruction(instruction);
    return std::move(out_);
  }

 private:
  template <typename T>
  void AssignNames(const std::vector<T*>& order, absl::string_view canonical_prefix) {
    const std::vector<std::string> names = UniqueNames(order);
    for (size_t i = 0; i < order.size(); ++i) {
      // With a dot, since c64 is a type.
      names_[order[i]] =
          options_.canonical_names ? absl::StrCat(canonical_prefix, ".", i) : Escaped(names[i]);
    }
  }

  template <typename T>
  std::string JoinNames(absl::Span<T* const> named) {
    return absl::StrJoin(named, ", ", [&](std::string* out, T* item) { *out += names_[item]; });
  }

  void AppendComputation(const Computation& computation) {
    const auto order =
        options_.canonical_names ? CanonicalOrder(computation) : computation.PostOrder();
    AssignNames(order, "v");
    absl::StrAppend(&out_, names_[&computation], " {\n");
    for (const Instruction* instruction : order) {
      out_ += instruction == computation.root() ? "  ROOT " : "  ";
      AppendInstruction(*instruction);
      out_ += '\n';
    }
    out_ += "}\n";
  }

  void AppendInstruction(const Instruction& instruction) {
    absl::StrAppend(&out_, names_[&instruction], " = ");
    AppendShape(instruction.shape(), options_.annotations || BitcastDependsOnLayout(instruction),
                out_);
    if (instruction.is(Opcode::kConstant) && instruction.shape().is_token()) {
      out_ += " after-all()";  // Text has no literal for a token.
      return;
    }
    absl::StrAppend(&out_, " ", Name(instruction.opcode()), "(");
    if (instruction.is(Opcode::kParameter)) {
      absl::StrAppend(&out_, instruction.attrs<ParameterAttrs>().number);
    } else if (instruction.is(Opcode::kConstant)) {
      AppendConstant(instruction.literal());
    }
    absl::StrAppend(&out_, JoinNames(instruction.operands()), ")");
    AppendFields(instruction.opcode(), instruction.attrs(), out_);
    AppendCallees(instruction);
    AppendOpaque(instruction.opaque_attrs());
    if (options_.annotations && instruction.origin() != nullptr) {
      AppendMetadata(instruction.origin()->metadata, out_);
    }
  }

  void AppendConstant(const Literal* value) {
    if (value == nullptr || ElementCount(value->shape()) > options_.max_constant_elements) {
      out_ += "{...}";
    } else {
      AppendLiteral(*value, INT64_MAX, out_);
    }
  }

  void AppendCallees(const Instruction& instruction) {
    const ComputationSpan callees = instruction.callees();
    if (callees.empty()) return;
    const CalleeKeys keys = CalleeKeysOf(instruction.opcode());
    const bool on_pred = instruction.is(Opcode::kConditional) && instruction.operand_count() > 0 &&
                         instruction.operand(0)->type() == ElementType::kPred;
    if (callees.size() != keys.each.size() || (!keys.list.empty() && !on_pred)) {
      return absl::StrAppend(&out_, ", ", keys.list, "={", JoinNames(callees), "}");
    }
    for (size_t i = 0; i < callees.size(); ++i) {
      absl::StrAppend(&out_, ", ", keys.each[i], "=", names_[callees[i]]);
    }
  }

  void AppendOpaque(const OpaqueAttrs& attrs) {
    if (!options_.annotations) return;
    for (const auto& [key, value] : attrs) absl::StrAppend(&out_, ", ", key, "=", value);
  }

  const PrintOptions& options_;
  absl::flat_hash_map<const void*, std::string> names_;  // Of instructions and computations.
  std::string out_;
};

}  // namespace
}  // namespace text

std::string ToString(const Module& module, const PrintOptions& options) {
  const DefaultFloatEnvironment environment;
  return text::Printer(options).Print(module);
}

std::string ToString(const Instruction& instruction, const PrintOptions& options) {
  const DefaultFloatEnvironment environment;
  return text::Printer(options).Print(instruction);
}

std::string ToString(const Literal& literal, int64_t max_elements) {
  const DefaultFloatEnvironment environment;
  std::string text;
  text::AppendLiteral(literal, max_elements, text);
  return text;
}

}  // namespace hlojit
