// A program as bytes, for JAX's persistent cache and serialize_executable.
#include "hlojit/codegen/saved.h"
#include "hlojit/tools/engine/checksum.h"
#include "hlojit/tools/pjrt/functions.h"
#include "hlojit/tools/pjrt/messages.h"
#include "hlojit/tools/pjrt/program.h"

namespace hlojit::pjrt {
namespace {

using proto::Arena;

void Write(Arena& arena, const Shape& shape, proto::SavedShape& saved) {
  saved.type = static_cast<int32_t>(shape.type());
  arena.Assign(HLOJIT_REPEATED(saved, dims), shape.dims());
}

void Write(Arena& arena, const Port& port, proto::SavedSharding& saved) {
  arena.Assign(HLOJIT_REPEATED(saved, tiles), port.sharding.tiles);
  saved.addends = port.sharding.addends;
  arena.Assign(HLOJIT_REPEATED(saved, devices), port.sharding.devices);
  saved.memory_kind = arena.Copy(port.sharding.memory_kind);
}

void Write(Arena& arena, const engine::ForeignCall& call, proto::SavedCall& saved);

template <typename Item>
void WriteEach(Arena& arena, const std::vector<Item>& items, auto field) {
  arena.Resize(field, items.size());
  for (size_t i = 0; i < items.size(); ++i) Write(arena, items[i], *field.items[i]);
}

void Write(Arena& arena, const engine::ForeignCall& call, proto::SavedCall& saved) {
  saved.name = arena.Copy(call.name);
  saved.target = arena.Copy(call.target);
  saved.config = arena.Copy(call.config);
  saved.api_version = static_cast<int32_t>(call.api_version);
  WriteEach(arena, call.operands, HLOJIT_REPEATED(saved, operands));
  WriteEach(arena, call.results, HLOJIT_REPEATED(saved, results));
  saved.returns_tuple = call.returns_tuple;
  std::vector<int32_t> aliases;
  for (const auto [operand, result] : call.aliases)
    aliases.insert(aliases.end(), {operand, result});
  arena.Assign(HLOJIT_REPEATED(saved, aliases), aliases);
}

Shape Read(const proto::SavedShape& saved) {
  return Shape(static_cast<ElementType>(saved.type), {saved.dims, saved.n_dims});
}

Port Read(const proto::SavedSharding& saved) {
  return {{DimVector(saved.tiles, saved.tiles + saved.n_tiles), saved.addends,
           DimVector(saved.devices, saved.devices + saved.n_devices),
           std::string(proto::View(saved.memory_kind))}};
}

engine::ForeignCall Read(const proto::SavedCall& saved);

auto ReadEach(auto field) {
  std::vector<decltype(Read(**field.begin()))> items;
  for (const auto* saved : field) items.push_back(Read(*saved));
  return items;
}

engine::ForeignCall Read(const proto::SavedCall& saved) {
  engine::ForeignCall call = {.name = std::string(proto::View(saved.name)),
                              .target = std::string(proto::View(saved.target)),
                              .config = std::string(proto::View(saved.config)),
                              .api_version = static_cast<ApiVersion>(saved.api_version),
                              .operands = ReadEach(HLOJIT_REPEATED(saved, operands)),
                              .results = ReadEach(HLOJIT_REPEATED(saved, results)),
                              .returns_tuple = saved.returns_tuple != 0};
  for (size_t i = 0; i + 1 < saved.n_aliases; i += 2) {
    call.aliases.push_back({saved.aliases[i], saved.aliases[i + 1]});
  }
  return call;
}

}  // namespace

absl::Status ExecutableSerialize(call::ExecutableSerialize& a) {
  const Program& program = *a.object->program;
  if (!program.request.settings.plugin.empty()) {
    return absl::FailedPreconditionError(
        "a program that a pass plugin has changed is not saved: a cache would keep it after the "
        "plugin is rebuilt");
  }
  HLOJIT_ASSIGN_OR_RETURN(const std::string code, SaveExecutable(program.code));
  const std::string bytes = proto::Packed<proto::SavedProgram>([&](Arena& arena, auto& saved) {
    saved.executable = arena.Copy(code);
    saved.request = arena.Copy(program.request.bytes);
    saved.name = arena.Copy(program.name);
    saved.takes_whole_arrays = program.takes_whole_arrays;
    WriteEach(arena, program.arguments, HLOJIT_REPEATED(saved, arguments));
    WriteEach(arena, program.results, HLOJIT_REPEATED(saved, results));
    WriteEach(arena, program.foreign_calls, HLOJIT_REPEATED(saved, calls));
  });
  return Answer(a, Give(engine::WithChecksum(bytes)));
}

absl::Status ExecutableDeserializeAndLoad(call::ExecutableDeserializeAndLoad& a) {
  const auto saved = proto::Unpack<proto::SavedProgram>(engine::CheckedContents(View(a.bytes)));
  if (saved == nullptr || saved->executable.len == 0) {
    return absl::DataLossError("this is no executable of hlojit's, or it is damaged");
  }
  const auto* longer = IfPresent<DeserializeArgs::WithRequest, DeserializeArgs>(a);
  const bool has_request = longer != nullptr && longer->request.size > 0;
  HLOJIT_ASSIGN_OR_RETURN(
      Request request,
      Request::Read(has_request ? View(longer->request) : proto::View(saved->request), *a.object));
  HLOJIT_ASSIGN_OR_RETURN(CompileOptions options, request.settings.ToOptions());
  std::vector<engine::ForeignCall> calls = ReadEach(HLOJIT_REPEATED(*saved, calls));
  HLOJIT_ASSIGN_OR_RETURN(options.custom_calls, engine::BindForeignCalls(calls));
  HLOJIT_ASSIGN_OR_RETURN(Executable code, LoadExecutable(proto::View(saved->executable), options));
  HLOJIT_ASSIGN_OR_RETURN(a.result, Load({.name = std::string(proto::View(saved->name)),
                                          .request = std::move(request),
                                          .code = std::move(code),
                                          .foreign_calls = std::move(calls),
                                          .takes_whole_arrays = saved->takes_whole_arrays != 0,
                                          .arguments = ReadEach(HLOJIT_REPEATED(*saved, arguments)),
                                          .results = ReadEach(HLOJIT_REPEATED(*saved, results))}));
  return absl::OkStatus();
}

}  // namespace hlojit::pjrt
