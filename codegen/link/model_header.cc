#include "hlojit/codegen/link/model_header.h"

#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "hlojit/hlo/status.h"
#include "hlojit/runtime/routines/aot_model.h"

namespace hlojit {
namespace {

constexpr absl::string_view kTemplate = R"($mark, for $cpu.
#ifndef HLOJIT_MODEL_$name_H_
#define HLOJIT_MODEL_$name_H_

#include <hlojit/aot.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Arrays are dense and row-major. A float that C lacks is its bits, and a complex number is two
// floats.
$arrays
#define $NAME_SCRATCH_BYTES(threads) ((size_t)$shared$workspace)

extern const hlojit_aot_model $symbol;

// Returns null, or why it failed. `options` may be null. A result overlaps no other buffer.
$donationsstatic inline const char* $name_run($parameters
    const hlojit_aot_options* options) {
  const void* const arguments[] = {$argumentsNULL};
  void* const results[] = {$resultsNULL};
  return hlojit_aot_run(&$symbol, arguments, results, options);
}

#ifdef __cplusplus
}
#endif

#endif
)";

bool IsInIdentifier(char c) { return absl::ascii_isalnum(c) || c == '_'; }

std::string CType(ElementType element) {
  const ElementType type = ComponentType(element);
  if (type == ElementType::kPred) return "bool";
  if (type == ElementType::kF32) return "float";
  if (type == ElementType::kF64) return "double";
  const bool is_signed = IsSigned(type) && BitWidth(type) >= 8;
  return absl::StrCat(is_signed ? "int" : "uint", 8 * ByteWidth(type), "_t");
}

struct Signature {
  // `role` is "in0" or the like. Returns the array's expression in the call.
  std::string Add(absl::string_view role, std::string label, const Shape& shape, bool is_result) {
    if (shape.is_token()) return "NULL, ";
    std::ranges::replace_if(label, std::not_fn(IsInIdentifier), '_');
    const std::string parameter = absl::StrCat(role, label.empty() ? "" : "_", label);
    const std::string define = absl::StrCat("#define ", prefix, "_", absl::AsciiStrToUpper(role));
    absl::StrAppend(&arrays, "// ", parameter, ": ", shape.ToString(), "\n");
    absl::StrAppend(&arrays, define, "_COUNT ", shape.element_count(), "\n");
    absl::StrAppend(&arrays, define, "_RANK ", shape.rank(), "\n");
    for (int64_t d = 0; d < shape.rank(); ++d) {
      absl::StrAppend(&arrays, define, "_DIM", d, " ", shape.dim(d), "\n");
    }
    absl::StrAppend(&parameters, "\n    ", is_result ? "" : "const ", CType(shape.type()), "* ",
                    parameter, ",");
    return parameter + ", ";
  }

  std::string prefix;
  std::string arrays;
  std::string parameters;
};

}  // namespace

absl::Status CheckModelName(absl::string_view name) {
  if (!name.empty() && absl::ascii_isalpha(name[0]) && std::ranges::all_of(name, IsInIdentifier)) {
    return absl::OkStatus();
  }
  return InvalidArgument("the model's name '", absl::Utf8SafeCEscape(name),
                         "' is no C identifier\n",
                         "note: give it a name of a letter and then letters, digits and "
                         "underscores, with --name");
}

std::string ModelSymbol(absl::string_view name) { return absl::StrCat("hlojit_model_", name); }

std::string ModelHeader(absl::string_view name, const CompiledProgram& program,
                        absl::string_view cpu) {
  Signature signature{.prefix = absl::AsciiStrToUpper(name)};
  std::string arguments, results, donations;
  for (size_t i = 0; i < program.argument_shapes.size(); ++i) {
    arguments += signature.Add(absl::StrCat("in", i), program.argument_names[i],
                               program.argument_shapes[i], /*is_result=*/false);
  }
  for (size_t i = 0; i < program.result_shapes.size(); ++i) {
    const bool is_sizes = program.has_dynamic_results && i + 1 == program.result_shapes.size();
    results += signature.Add(absl::StrCat("out", i), is_sizes ? "sizes" : "",
                             program.result_shapes[i], /*is_result=*/true);
  }
  if (program.has_dynamic_results) {
    signature.arrays +=
        "// The results' dimensions above are bounds. The last result gets their true ones, in "
        "order,\n"
        "// and each of the others is dense and row-major at its true size.\n";
  }
  std::string workspace;
  for (const auto [threads, bytes] : program.workspace) {
    absl::StrAppend(&workspace, " \\\n    + (size_t)", bytes, " * (size_t)((threads) < ", threads,
                    " ? (threads) : ", threads, ")");
  }
  for (const auto [argument, result] : program.donations) {
    absl::StrAppend(&donations, "// But out", result, " may be the very buffer of in", argument,
                    ".\n");
  }
  return absl::StrReplaceAll(kTemplate,
                             {{"$mark", kModelHeaderMark},
                              {"$name", name},
                              {"$NAME", signature.prefix},
                              {"$cpu", cpu},
                              {"$symbol", ModelSymbol(name)},
                              {"$shared", absl::StrCat(program.arena_bytes + kScratchAlignment)},
                              {"$workspace", workspace},
                              {"$arrays", signature.arrays},
                              {"$donations", donations},
                              {"$parameters", signature.parameters},
                              {"$arguments", arguments},
                              {"$results", results}});
}

}  // namespace hlojit
