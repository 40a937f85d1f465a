#include "hlojit/tools/pjrt/program.h"

#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "hlojit/codegen/compile.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/hlo/stablehlo/shardy.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/tools/inspect/dump.h"
#include "hlojit/tools/pjrt/functions.h"

namespace hlojit::pjrt {
namespace {

struct Source {
  Module module;
  StableHlo::Shardings shardings;
};

absl::StatusOr<Source> ReadSource(const Code& code) {
  constexpr char kFileName[] = "<program>";
  const absl::string_view bytes(code.bytes, code.size);
  Source source;
  if (View(code.format) == "hlo") {
    HLOJIT_ASSIGN_OR_RETURN(source.module, ParseModuleProto(bytes, kFileName));
  } else if (View(code.format) == "mlir") {
    HLOJIT_ASSIGN_OR_RETURN(const StableHlo read, StableHlo::Parse(bytes, kFileName));
    HLOJIT_ASSIGN_OR_RETURN(source.shardings, read.shardings());
    HLOJIT_ASSIGN_OR_RETURN(source.module, read.ToModule());
  } else {
    return InvalidArgument("a program's format has to be mlir or hlo, not '",
                           absl::Utf8SafeCEscape(View(code.format)), "'");
  }
  return source;
}

// A script compiles many programs, and often several of one name.
std::string DumpFolder(const Settings& settings, absl::string_view name) {
  static std::atomic<int> dumps = 0;
  if (settings.dump_dir.empty()) return "";
  constexpr size_t kLongestName = 200;
  return absl::StrFormat("%s/%04d-%s", settings.dump_dir, dumps++,
                         text::CleanName(name.substr(0, kLongestName)));
}

std::vector<Port> PortsOf(std::vector<Sharding> shardings) {
  std::vector<Port> ports;
  for (Sharding& sharding : shardings) ports.push_back({std::move(sharding)});
  return ports;
}

absl::Status Complete(std::vector<Port>& ports, const std::vector<Shape>& shapes,
                      const Program& program) {
  const int64_t partitions = program.request.partitions;
  ports.resize(shapes.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    auto& [sharding, shard, memory_kind] = ports[i];
    HLOJIT_ASSIGN_OR_RETURN(memory_kind, MemoryKindNamed(sharding.memory_kind));
    if (sharding.devices.size() <= 1) {
      sharding.tiles.assign(shapes[i].rank(), 1);
      sharding.devices = Sequence(partitions);
    }
    if (std::ssize(sharding.devices) != partitions) {
      return InvalidArgument("the program is for ", sharding.devices.size(), " partitions, not ",
                             partitions);
    }
    HLOJIT_ASSIGN_OR_RETURN(
        shard, program.takes_whole_arrays ? stablehlo::ShardShape(shapes[i], sharding) : shapes[i]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LoadedProgram*> Load(Program program) {
  if (program.code.has_dynamic_results()) {
    return Unimplemented("through PJRT, a result has to have a fixed size");
  }
  HLOJIT_RETURN_IF_ERROR(Complete(program.arguments, program.code.argument_shapes(), program));
  HLOJIT_RETURN_IF_ERROR(Complete(program.results, program.code.result_shapes(), program));
  std::vector<LogicalId> ids;
  for (int32_t replica = 0; replica < program.request.replicas; ++replica) {
    for (int32_t p = 0; p < program.request.partitions; ++p) ids.push_back({replica, p});
  }
  return new LoadedProgram{std::make_shared<const Program>(std::move(program)), std::move(ids)};
}

absl::Status ClientCompile(call::ClientCompile& a) {
  HLOJIT_ASSIGN_OR_RETURN(Request request, Request::Read(View(a.request), *a.object));
  HLOJIT_ASSIGN_OR_RETURN(Source source, ReadSource(*a.code));
  Module::Config& config = source.module.config();
  const bool takes_whole_arrays = request.is_unpartitioned && request.partitions > 1 &&
                                  request.replicas == 1 && config.device_count() == 1;
  if (!takes_whole_arrays) {
    config.replica_count = request.replicas;
    config.num_partitions = request.partitions;
  }
  HLOJIT_ASSIGN_OR_RETURN(CompileOptions options, request.settings.ToOptions());
  HLOJIT_ASSIGN_OR_RETURN(auto foreign_calls, engine::PrepareForeignCalls(source.module));
  HLOJIT_ASSIGN_OR_RETURN(options.custom_calls, engine::BindForeignCalls(foreign_calls));
  absl::StatusOr<Executable> code;
  HLOJIT_RETURN_IF_ERROR(WithDump(DumpFolder(request.settings, config.name), source.module, options,
                                  [&](const CompileOptions& with_dump) {
                                    code = Compile(source.module, with_dump);
                                    return code.status();
                                  }));
  HLOJIT_ASSIGN_OR_RETURN(a.result,
                          Load({.name = config.name,
                                .request = std::move(request),
                                .code = *std::move(code),
                                .foreign_calls = std::move(foreign_calls),
                                .takes_whole_arrays = takes_whole_arrays,
                                .arguments = PortsOf(std::move(source.shardings.arguments)),
                                .results = PortsOf(std::move(source.shardings.results))}));
  return absl::OkStatus();
}

absl::Status LoadedExecutableDestroy(call::LoadedExecutableDestroy& a) {
  delete a.object;
  return absl::OkStatus();
}

absl::Status LoadedExecutableDelete(call::LoadedExecutableDelete& a) {
  a.object->is_deleted = true;
  return absl::OkStatus();
}

// clang-format off
absl::Status LoadedExecutableIsDeleted(call::LoadedExecutableIsDeleted& a) { return Answer(a, a.object->is_deleted.load()); }
absl::Status LoadedExecutableGetExecutable(call::LoadedExecutableGetExecutable& a) { return Answer(a, new ProgramHandle{a.object->program}); }
absl::Status LoadedExecutableAddressableDevices(call::LoadedExecutableAddressableDevices& a) { return Answer(a, ListOf(a.object->program->request.devices)); }
absl::Status LoadedExecutableAddressableDeviceLogicalIds(call::LoadedExecutableAddressableDeviceLogicalIds& a) { return Answer(a, ListOf(a.object->logical_ids)); }
absl::Status LoadedExecutableGetDeviceAssignment(call::LoadedExecutableGetDeviceAssignment& a) { return Answer(a, Give(a.object->program->request.Assignment())); }
// clang-format on

}  // namespace hlojit::pjrt
