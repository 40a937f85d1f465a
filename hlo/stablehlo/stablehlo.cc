#include "hlojit/hlo/stablehlo.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/float_environment.h"
#include "hlojit/hlo/stablehlo/bytecode/reader.h"
#include "hlojit/hlo/stablehlo/converter.h"
#include "hlojit/hlo/stablehlo/entry.h"
#include "hlojit/hlo/stablehlo/shardy.h"
#include "hlojit/hlo/stablehlo/text/reader.h"
#include "hlojit/hlo/stablehlo/types.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/hlo/text/scanner.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace {

using stablehlo::Entry;
using stablehlo::HasUnknownSize;
using stablehlo::Program;
using stablehlo::Shards;

// Errors quote the text, but a constant's line is too long to keep a copy of.
std::string WithLongLinesCut(absl::string_view text) {
  constexpr size_t kLongest = 1 << 20;
  std::string cut;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(&cut, line.substr(0, kLongest), "\n");
  }
  return cut;
}

// `type` with the next of `given` for each of its leaves.
Shape WithLeaves(const Shape& type, absl::Span<const Shape>& given) {
  if (!type.is_tuple()) {
    const Shape& leaf = std::exchange(given, given.subspan(1)).front();
    return Shape(leaf.type(), leaf.dims());
  }
  std::vector<Shape> elements;
  for (const Shape& element : type.elements()) elements.push_back(WithLeaves(element, given));
  return Shape::Tuple(std::move(elements));
}

absl::Status SetParameterShapes(Computation& entry, absl::Span<const Shape> given) {
  for (Instruction* parameter : entry.parameters()) {
    const Shape& type = parameter->shape();
    const Shape shape = given.empty() ? type : WithLeaves(type, given);
    if (HasUnknownSize(shape)) {
      return parameter->Locate(
          InvalidArgument("the parameter ", parameter->name(), " is ", type.ToString(),
                          ", so the module needs the shapes of its arguments"));
    }
    HLOJIT_RETURN_IF_ERROR(parameter->Locate(text::CheckLimits(shape)));
    if (!stablehlo::Fits(shape, type)) {
      return parameter->Locate(InvalidArgument("the parameter ", parameter->name(), " is ",
                                               type.ToString(), ", but its argument is ",
                                               shape.ToString()));
    }
    if (HasUnknownSize(type)) parameter->set_shape(shape);
  }
  return absl::OkStatus();
}

bool HasCollective(const Module& module) {
  return std::ranges::any_of(module.PostOrder(), [](const Computation* computation) {
    return std::ranges::any_of(computation->PostOrder(),
                               [](const Instruction* op) { return op->has(kCollective); });
  });
}

absl::Status Convert(const Program& program, const Entry& entry, Module& module) {
  const bool specializes = std::ranges::count(entry.parameters, nullptr) > 0 ||
                           std::ranges::any_of(program.values, [](const stablehlo::Value& value) {
                             return HasUnknownSize(*value.type);
                           });
  stablehlo::Converter converter(program, module, specializes, entry.takes_shards);
  stablehlo::Scope scope = {Builder(*module.entry())};
  Builder& b = scope.builder;
  const stablehlo::Region& body = entry.function->regions[0];
  std::vector<Instruction*> arguments;
  for (const Instruction* parameter : entry.parameters) {
    if (parameter != nullptr) {
      arguments.push_back(b.computation().parameter(parameter->attrs<ParameterAttrs>().number));
    } else {
      const bool is_wide = program.TypeOf(body.arguments[0]).type() == ElementType::kS64;
      arguments.push_back(
          b.Scalar(is_wide ? ElementType::kS64 : ElementType::kS32, entry.platform));
    }
  }
  const auto convert_each = [&](std::vector<Instruction*>& values,
                                const std::vector<Sharding>& shardings, auto step) {
    for (size_t i = 0; i < values.size(); ++i) {
      const absl::StatusOr<Instruction*> converted =
          (converter.shards().*step)(b, values[i], shardings[i]);
      HLOJIT_RETURN_IF_ERROR(program.Locate(converted.status(), *entry.function));
      values[i] = *converted;
    }
    return absl::OkStatus();
  };
  if (entry.takes_shards) {
    HLOJIT_RETURN_IF_ERROR(convert_each(arguments, entry.shardings->arguments, &Shards::Join));
  }
  std::vector<Instruction*> results =
      converter.ConvertRegion(*entry.function, body, scope, arguments);
  HLOJIT_RETURN_IF_ERROR(converter.error());
  if (entry.takes_shards) {
    HLOJIT_RETURN_IF_ERROR(convert_each(results, entry.shardings->results, &Shards::Cut));
  }
  b.Finish(stablehlo::Packed(b, results));
  HLOJIT_RETURN_IF_ERROR(
      program.Locate(text::CheckLimits(module.entry()->root()->shape()), body.ops.back()));
  // What computed the sizes has done its work, and many a gathered array is not needed.
  if (specializes || entry.takes_shards) {
    for (Computation* computation : module.PostOrder()) computation->RemoveDeadInstructions();
    module.RemoveDeadComputations();
  }
  // Until it is partitioned, a module computes on whole arrays, which one device can do.
  if (module.config().num_partitions > 1 && !entry.takes_shards && !HasCollective(module)) {
    module.config().num_partitions = 1;
  }
  return Verify(module);
}

}  // namespace

struct StableHlo::Impl {
  explicit Impl(std::shared_ptr<const SourceFile> source) : program(std::move(source)) {}
  Program program;
  Entry entry;
};

bool IsStableHlo(absl::string_view contents) {
  return absl::StartsWith(contents, stablehlo::kBytecodeMagic) ||
         stablehlo::IsJaxExport(contents) ||
         stablehlo::IsMlirText(absl::StripPrefix(contents, text::kByteOrderMark));
}

absl::StatusOr<StableHlo> StableHlo::Parse(absl::string_view contents, std::string file_name) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<StableHlo> {
    const DefaultFloatEnvironment environment;
    const auto source = std::make_shared<SourceFile>(SourceFile{std::move(file_name)});
    const auto impl = std::make_shared<Impl>(source);
    std::optional<stablehlo::JaxExport> exported;
    if (stablehlo::IsJaxExport(contents)) {
      absl::StatusOr<stablehlo::JaxExport> read = stablehlo::ReadJaxExport(contents);
      HLOJIT_RETURN_IF_ERROR(Locate(read.status(), *source, {}));
      exported = *std::move(read);
      contents = exported->bytecode;
    }
    if (absl::StartsWith(contents, stablehlo::kBytecodeMagic)) {
      HLOJIT_RETURN_IF_ERROR(stablehlo::ReadBytecode(contents, impl->program));
    } else {
      absl::ConsumePrefix(&contents, text::kByteOrderMark);
      source->text = WithLongLinesCut(contents);
      HLOJIT_RETURN_IF_ERROR(stablehlo::ReadText(contents, impl->program));
    }
    absl::StatusOr<Entry> entry =
        stablehlo::FindEntry(impl->program, exported ? &*exported : nullptr);
    HLOJIT_RETURN_IF_ERROR(Locate(entry.status(), *source, impl->program.module.range));
    impl->entry = *std::move(entry);
    StableHlo module;
    module.impl_ = impl;
    return module;
  });
}

const Computation& StableHlo::signature() const { return *impl_->entry.signature.entry(); }

std::vector<Shape> StableHlo::argument_shapes() const {
  std::vector<Shape> shapes;
  for (const Instruction* parameter : signature().parameters()) {
    std::ranges::move(parameter->shape().Leaves(), std::back_inserter(shapes));
  }
  return shapes;
}

std::vector<Shape> StableHlo::result_shapes() const { return impl_->entry.results; }

absl::StatusOr<StableHlo::Shardings> StableHlo::shardings() const {
  const auto& [program, entry] = *impl_;
  HLOJIT_RETURN_IF_ERROR(program.Locate(entry.shardings.status(), *entry.function));
  // Only an array has a sharding of its own: not a tuple's member, nor a dropped argument.
  const auto add = [&, partitions = entry.signature.config().num_partitions](
                       const Shape& type, const Sharding* own, std::vector<Sharding>& list) {
    if (own != nullptr && !type.is_tuple()) return list.push_back(*own);
    for (const Shape& leaf : type.Leaves()) {
      list.push_back(stablehlo::Replicated(leaf.rank(), partitions));
    }
  };
  std::vector<const Sharding*> by_parameter(signature().parameters().size());
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    if (entry.parameters[i] == nullptr) continue;
    by_parameter[entry.parameters[i]->attrs<ParameterAttrs>().number] =
        &entry.shardings->arguments[i];
  }
  Shardings flat;
  for (size_t i = 0; i < by_parameter.size(); ++i) {
    add(signature().parameter(i)->shape(), by_parameter[i], flat.arguments);
  }
  for (size_t i = 0; const stablehlo::ValueId id : ReturnedBy(entry.function->regions[0])) {
    add(program.TypeOf(id), &entry.shardings->results[i++], flat.results);
  }
  return flat;
}

bool StableHlo::is_polymorphic() const {
  return std::ranges::any_of(signature().parameters(), HasUnknownSize, &Instruction::shape);
}

absl::StatusOr<Module> StableHlo::ToModule(absl::Span<const Shape> argument_shapes) const {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Module> {
    const DefaultFloatEnvironment environment;
    Module module = impl_->entry.signature.Clone();
    if (const size_t count = this->argument_shapes().size();
        !argument_shapes.empty() && argument_shapes.size() != count) {
      return Locate(
          InvalidArgument("the module takes ", count, " arguments, but there are shapes for ",
                          argument_shapes.size()),
          module.source(), {});
    }
    HLOJIT_RETURN_IF_ERROR(SetParameterShapes(*module.entry(), argument_shapes));
    HLOJIT_RETURN_IF_ERROR(Convert(impl_->program, impl_->entry, module));
    return module;
  });
}

absl::StatusOr<Module> ParseStableHlo(absl::string_view contents, std::string file_name,
                                      absl::Span<const Shape> argument_shapes) {
  HLOJIT_ASSIGN_OR_RETURN(const StableHlo read, StableHlo::Parse(contents, std::move(file_name)));
  return read.ToModule(argument_shapes);
}

}  // namespace hlojit
