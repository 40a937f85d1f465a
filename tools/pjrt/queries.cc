// What a host can ask about a program.
#include <algorithm>

#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/tools/pjrt/buffer.h"
#include "hlojit/tools/pjrt/cost.h"
#include "hlojit/tools/pjrt/functions.h"
#include "hlojit/tools/pjrt/messages.h"
#include "hlojit/tools/pjrt/program.h"

namespace hlojit::pjrt {
namespace {

absl::StatusOr<Module> Optimized(const Program& program) {
  HLOJIT_ASSIGN_OR_RETURN(const CompileOptions options, program.request.settings.ToOptions());
  return OptimizedModule(program.code, options);
}

// An HloModuleProtoWithConfig.
absl::StatusOr<std::string> OptimizedProto(const Program& program) {
  HLOJIT_ASSIGN_OR_RETURN(const Module module, Optimized(program));
  HLOJIT_ASSIGN_OR_RETURN(const std::string bytes, SerializeModuleProto(module));
  const auto signature = proto::Unpack<proto::ModuleSignature>(bytes);
  if (signature == nullptr) throw std::bad_alloc();
  return proto::Packed<proto::ModuleWithConfig>([&](proto::Arena& arena, auto& message) {
    message.module = arena.Copy(bytes);
    proto::ModuleConfig& config = arena.New(message.config);
    config.program_shape = signature->program_shape;
    config.replicas = program.request.replicas;
    config.partitions = program.takes_whole_arrays ? 1 : program.request.partitions;
  });
}

NamedValue Figure(absl::string_view name, double value) {
  return {{sizeof(NamedValue)},
          ListOf(name),
          NamedValue::kFloat,
          {.real = static_cast<float>(value)},
          1};
}

int64_t BytesOf(const std::vector<Port>& ports) {
  int64_t bytes = 0;
  for (const Port& port : ports) bytes += port.shard.byte_size();
  return bytes;
}

Texts MemoryKindsOf(ProgramHandle& handle, const std::vector<Port>& ports) {
  std::vector<std::string> kinds;
  for (const Port& port : ports) kinds.emplace_back(kMemoryKinds[port.memory_kind]);
  return handle.KeepTexts(std::move(kinds));
}

// What later versions have added to MemoryUse.
struct MemoryUseWithPeak : call::ExecutableGetCompiledMemoryStats {
  MemoryUse on_host;
  int64_t peak_bytes;
};

}  // namespace

Texts ProgramHandle::KeepTexts(std::vector<std::string> texts) {
  std::vector<const char*> data;
  std::vector<size_t> sizes;
  data.reserve(1);  // Null would mean that there is no answer.
  for (const std::string& text : Keep(std::move(texts))) {
    data.push_back(text.c_str());
    sizes.push_back(text.size());
  }
  return {data.size(), Keep(std::move(data)).data(), Keep(std::move(sizes)).data()};
}

absl::Status ExecutableDestroy(call::ExecutableDestroy& a) {
  delete a.object;
  return absl::OkStatus();
}

// The host asks twice: for the size, and then for the bytes.
absl::Status ExecutableOptimizedProgram(call::ExecutableOptimizedProgram& a) {
  ProgramHandle& handle = *a.object;
  Code& code = *a.result;
  const std::scoped_lock lock(handle.mutex);
  if (handle.optimized.empty()) {
    HLOJIT_ASSIGN_OR_RETURN(handle.optimized, OptimizedProto(*handle.program));
  }
  const size_t room = std::exchange(code.size, handle.optimized.size());
  code.format = ListOf(absl::string_view("hlo_with_config"));
  if (code.bytes == nullptr) return absl::OkStatus();
  if (room < code.size) return InvalidArgument("the program does not fit in ", room, " bytes");
  std::ranges::copy(std::exchange(handle.optimized, {}), code.bytes);
  return absl::OkStatus();
}

absl::Status ExecutableGetCostAnalysis(call::ExecutableGetCostAnalysis& a) {
  const Program& program = *a.object->program;
  HLOJIT_ASSIGN_OR_RETURN(const Module module, Optimized(program));
  const Cost cost = CostOf(module);
  // As in XLA, the figures are one device's.
  const double sharers = program.takes_whole_arrays ? program.request.partitions : 1;
  const auto& figures =
      a.object->Keep(std::vector{Figure("flops", cost.flops / sharers),
                                 Figure("bytes accessed", cost.bytes_accessed / sharers)});
  return Answer(a, NamedValues{figures.size(), figures.data()});
}

absl::Status ExecutableGetCompiledMemoryStats(call::ExecutableGetCompiledMemoryStats& a) {
  const Program& program = *a.object->program;
  std::fill(reinterpret_cast<char*>(&a.result), reinterpret_cast<char*>(&a) + a.struct_size, 0);
  MemoryUse& use = a.result;
  use.code_bytes = program.code.code_bytes();
  use.argument_bytes = BytesOf(program.arguments);
  use.result_bytes = BytesOf(program.results);
  for (const Donation& donation : program.code.donations()) {
    use.aliased_bytes += program.results[donation.result].shard.byte_size();
  }
  use.temporary_bytes = program.code.scratch_bytes();
  if (Has<MemoryUseWithPeak>(a)) {
    static_cast<MemoryUseWithPeak&>(a).peak_bytes =
        use.argument_bytes + use.result_bytes - use.aliased_bytes + use.temporary_bytes;
  }
  return absl::OkStatus();
}

absl::Status ExecutableOutputElementTypes(call::ExecutableOutputElementTypes& a) {
  std::vector<BufferType> types;
  for (const Port& port : a.object->program->results)
    types.push_back(ToBufferType(port.shard.type()));
  return Answer(a, ListOf(a.object->Keep(std::move(types))));
}

absl::Status ExecutableOutputDimensions(call::ExecutableOutputDimensions& a) {
  std::vector<int64_t> dims;
  std::vector<size_t> ranks;
  for (const Port& port : a.object->program->results) {
    dims.insert(dims.end(), port.shard.dims().begin(), port.shard.dims().end());
    ranks.push_back(port.shard.rank());
  }
  return Answer(a, Dimensions{ranks.size(), a.object->Keep(std::move(dims)).data(),
                              a.object->Keep(std::move(ranks)).data()});
}

// clang-format off
absl::Status ExecutableName(call::ExecutableName& a) { return Answer(a, ListOf(a.object->program->name)); }
absl::Status ExecutableNumReplicas(call::ExecutableNumReplicas& a) { return Answer(a, a.object->program->request.replicas); }
absl::Status ExecutableNumPartitions(call::ExecutableNumPartitions& a) { return Answer(a, a.object->program->request.partitions); }
absl::Status ExecutableNumOutputs(call::ExecutableNumOutputs& a) { return Answer(a, a.object->program->results.size()); }
absl::Status ExecutableSizeOfGeneratedCodeInBytes(call::ExecutableSizeOfGeneratedCodeInBytes& a) { return Answer(a, a.object->program->code.code_bytes()); }
absl::Status ExecutableParameterMemoryKinds(call::ExecutableParameterMemoryKinds& a) { return Answer(a, MemoryKindsOf(*a.object, a.object->program->arguments)); }
absl::Status ExecutableOutputMemoryKinds(call::ExecutableOutputMemoryKinds& a) { return Answer(a, MemoryKindsOf(*a.object, a.object->program->results)); }
// clang-format on

}  // namespace hlojit::pjrt
