#include <algorithm>
#include <climits>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/proto/values.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace {

using proto::OrEmpty;
using proto::View;

// XLA's parser wants this on a domain. Shardings change no value, and are not read.
constexpr absl::string_view kNeutralDomain =
    R"({kind="sharding", entry={replicated}, exit={replicated}})";

// The item of a table whose ids count from 1; null or empty if there is none.
auto Row(const auto& table, int id) {
  using Item = std::remove_cvref_t<decltype(*table.items)>;
  return id >= 1 && id <= table.count ? table.items[id - 1] : Item();
}

class Reader {
 public:
  Reader(const proto::Module& message, Module& module) : message_(message), module_(module) {}

  absl::Status Read() {
    module_.config() = {.name = std::string(View(message_.name)),
                        .replica_count = std::max(message_.replica_count, 1),
                        .num_partitions = std::max(message_.num_partitions, 1)};
    proto::ReadDonations(message_, module_.config());
    for (const auto& name : HLOJIT_REPEATED(message_, result_names)) {
      module_.config().result_names.emplace_back(View(name));
    }
    if (OrEmpty(message_.dynamic_parameter_binding).n_entries > 0) {
      return Unimplemented("parameters that hold the dynamic sizes of others are not supported\n",
                           "note: a current XLA writes set-dimension-size instead");
    }
    ReadStacks();
    for (const proto::Computation* computation : HLOJIT_REPEATED(message_, computations)) {
      HLOJIT_RETURN_IF_ERROR(ReadComputation(*computation));
    }
    const auto entry = computations_.find(message_.entry_computation_id);
    if (entry == computations_.end()) return InvalidArgument("the proto has no entry computation");
    module_.set_entry(entry->second);
    return absl::OkStatus();
  }

 private:
  absl::Status ReadComputation(const proto::Computation& message) {
    Computation& computation = *module_.AddComputation(text::CleanName(View(message.name)));
    instructions_.clear();
    for (const proto::Instruction* instruction : HLOJIT_REPEATED(message, instructions)) {
      const absl::Status status = ReadInstruction(*instruction, computation);
      if (status.ok()) continue;
      return {status.code(), absl::StrCat("at ", text::CleanName(View(instruction->name)), " in ",
                                          computation.name(), ": ", status.message())};
    }
    const auto root = instructions_.find(message.root_id);
    if (root == instructions_.end()) return InvalidArgument(computation.name(), " has no root");
    computation.set_root(root->second);
    if (computations_.emplace(message.id, &computation).second) return absl::OkStatus();
    return InvalidArgument("two computations have the id ", message.id);
  }

  absl::Status ReadInstruction(const proto::Instruction& message, Computation& computation) {
    HLOJIT_ASSIGN_OR_RETURN(text::ParsedInstruction parsed,
                            text::ParsedInstructionNamed(View(message.opcode)));
    HLOJIT_ASSIGN_OR_RETURN(parsed.shape, proto::ReadShape(OrEmpty(message.shape)));
    HLOJIT_RETURN_IF_ERROR(ReadReferences(message, parsed));
    if (!parsed.has_direction) HLOJIT_RETURN_IF_ERROR(proto::ReadAttrs(message, parsed.attrs));
    if (auto* call = std::get_if<CustomCallAttrs>(&parsed.attrs)) {
      HLOJIT_RETURN_IF_ERROR(FindBackendConfig(message, call->backend_config));
    } else if (parsed.opcode == Opcode::kDomain) {
      parsed.opaque_attrs.emplace_back("domain", kNeutralDomain);
    } else if (parsed.opcode == Opcode::kReshape && message.n_dimensions == 1) {
      parsed.opaque_attrs.emplace_back("inferred_dimension", absl::StrCat(message.dimensions[0]));
    } else if (parsed.opcode == Opcode::kConstant && message.literal != nullptr) {
      HLOJIT_ASSIGN_OR_RETURN(std::get<ConstantAttrs>(parsed.attrs).value,
                              proto::ReadLiteral(*message.literal));
    }
    const std::string name = text::CleanName(View(message.name));
    parsed.origin = std::make_shared<Origin>(ReadOrigin(name, OrEmpty(message.metadata)));
    HLOJIT_ASSIGN_OR_RETURN(Instruction * added,
                            text::AddParsedInstruction(std::move(parsed), computation));
    added->set_name(name);
    if (instructions_.emplace(message.id, added).second) return absl::OkStatus();
    return InvalidArgument("another instruction has the id ", message.id);
  }

  absl::Status ReadReferences(const proto::Instruction& message,
                              text::ParsedInstruction& parsed) const {
    for (int64_t id : HLOJIT_REPEATED(message, operand_ids)) {
      const auto found = instructions_.find(id);
      if (found == instructions_.end()) {
        return InvalidArgument("no earlier instruction has the id ", id);
      }
      parsed.operands.push_back(found->second);
    }
    // Older producers repeat the start's computation on these.
    if (parsed.opcode == Opcode::kAsyncUpdate || parsed.opcode == Opcode::kAsyncDone) {
      return absl::OkStatus();
    }
    for (int64_t id : HLOJIT_REPEATED(message, called_computation_ids)) {
      const auto found = computations_.find(id);
      if (found == computations_.end()) {
        return InvalidArgument("no earlier computation has the id ", id);
      }
      parsed.callees.push_back(found->second);
    }
    return absl::OkStatus();
  }

  // Newer and older producers keep it in other fields than the usual one, which `config` has.
  absl::Status FindBackendConfig(const proto::Instruction& message, std::string& config) const {
    if (const auto* payload = message.backend_config_payload) {
      const bool has_id = payload->has_id_case != 0;
      if (has_id && (payload->id < 0 || payload->id >= message_.n_payloads)) {
        return InvalidArgument("the module has no payload number ", payload->id);
      }
      config = std::string(View(has_id ? message_.payloads[payload->id] : payload->value));
    }
    if (config.empty()) config = std::string(View(message.custom_call_opaque));
    return absl::OkStatus();
  }

  // A frame's caller comes before it.
  void ReadStacks() {
    const auto& tables = OrEmpty(message_.stack_frames);
    for (const auto* frame : HLOJIT_REPEATED(tables, frames)) {
      const auto& location = OrEmpty(Row(HLOJIT_REPEATED(tables, locations), frame->location_id));
      stacks_.push_back(
          Push({std::string(View(Row(HLOJIT_REPEATED(tables, file_names), location.file_name_id))),
                std::string(
                    View(Row(HLOJIT_REPEATED(tables, function_names), location.function_name_id))),
                std::max(location.line, 0), Stack(frame->parent_id)}));
    }
  }

  CallStack Stack(int id) const {
    return id >= 1 && id <= std::ssize(stacks_) ? stacks_[id - 1] : nullptr;
  }

  Origin ReadOrigin(const std::string& name, const proto::Metadata& m) const {
    Origin origin = {.name = name,
                     .metadata = {std::string(View(m.op_type)), std::string(View(m.op_name)),
                                  std::string(View(m.source_file)), std::max(m.source_line, 0)}};
    SetStack(origin, Stack(m.stack_frame_id));
    return origin;
  }

  const proto::Module& message_;
  Module& module_;
  std::vector<CallStack> stacks_;
  absl::flat_hash_map<int64_t, Computation*> computations_;
  absl::flat_hash_map<uint32_t, Instruction*> instructions_;  // By the low bits of the id.
};

// Of an HloModuleProto or an HloProto. Null for anything else.
proto::Unpacked<proto::Module> UnpackModule(absl::string_view bytes) {
  auto envelope = bytes.size() <= INT_MAX ? proto::Unpack<proto::Envelope>(bytes) : nullptr;
  if (envelope == nullptr) return nullptr;
  if (envelope->has_entry_case == 0) return proto::Unpack<proto::Module>(View(envelope->module));
  envelope.reset();  // It holds a copy of the whole.
  return proto::Unpack<proto::Module>(bytes);
}

}  // namespace

absl::StatusOr<Module> ParseModuleProto(absl::string_view bytes, std::string file_name) {
  if (IsStableHlo(bytes)) return ParseStableHlo(bytes, std::move(file_name));
  return ExceptionsToStatus([&]() -> absl::StatusOr<Module> {
    Module module;
    module.set_source(std::make_shared<SourceFile>(SourceFile{std::move(file_name)}));
    const proto::Unpacked<proto::Module> message = UnpackModule(bytes);
    const absl::Status status =
        message != nullptr && message->n_computations > 0
            ? Reader(*message, module).Read()
            : InvalidArgument(
                  "this is no HloModuleProto or HloProto, or it is cut short or damaged");
    HLOJIT_RETURN_IF_ERROR(Locate(status, module.source(), {}));
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    return module;
  });
}

}  // namespace hlojit
