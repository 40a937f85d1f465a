#include <algorithm>
#include <climits>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlo.pb.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/proto/values.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/hlo/text/parsed_instruction.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace {

// XLA's parser wants this on a domain. Shardings change no value, and are not read.
constexpr absl::string_view kNeutralDomain =
    R"({kind="sharding", entry={replicated}, exit={replicated}})";

// The item of a table whose ids count from 1, or an empty one.
template <typename T>
T Row(const google::protobuf::RepeatedPtrField<T>& table, int id) {
  return id >= 1 && id <= table.size() ? table[id - 1] : T();
}

class Reader {
 public:
  Reader(proto::Module& message, Module& module) : message_(message), module_(module) {}

  absl::Status Read() {
    module_.config() = {.name = message_.name(),
                        .replica_count = std::max(message_.replica_count(), 1),
                        .num_partitions = std::max(message_.num_partitions(), 1)};
    proto::ReadDonations(message_, module_.config());
    if (!message_.dynamic_parameter_binding().entries().empty()) {
      return Unimplemented("parameters that hold the dynamic sizes of others are not supported\n",
                           "note: a current XLA writes set-dimension-size instead");
    }
    for (proto::Computation& computation : *message_.mutable_computations()) {
      HLOJIT_RETURN_IF_ERROR(ReadComputation(computation));
    }
    const auto entry = computations_.find(message_.entry_computation_id());
    if (entry == computations_.end()) return InvalidArgument("the proto has no entry computation");
    module_.set_entry(entry->second);
    return absl::OkStatus();
  }

 private:
  absl::Status ReadComputation(proto::Computation& message) {
    Computation& computation = *module_.AddComputation(text::CleanName(message.name()));
    instructions_.clear();
    for (proto::Instruction& instruction : *message.mutable_instructions()) {
      const absl::Status status = ReadInstruction(instruction, computation);
      if (status.ok()) continue;
      return {status.code(), absl::StrCat("at ", text::CleanName(instruction.name()), " in ",
                                          computation.name(), ": ", status.message())};
    }
    const auto root = instructions_.find(message.root_id());
    if (root == instructions_.end()) return InvalidArgument(computation.name(), " has no root");
    computation.set_root(root->second);
    if (computations_.emplace(message.id(), &computation).second) return absl::OkStatus();
    return InvalidArgument("two computations have the id ", message.id());
  }

  absl::Status ReadInstruction(proto::Instruction& message, Computation& computation) {
    HLOJIT_ASSIGN_OR_RETURN(text::ParsedInstruction parsed,
                            text::ParsedInstructionNamed(message.opcode()));
    HLOJIT_ASSIGN_OR_RETURN(parsed.shape, proto::ReadShape(message.shape()));
    HLOJIT_RETURN_IF_ERROR(ReadReferences(message, parsed));
    if (parsed.opcode == Opcode::kCustomCall) HLOJIT_RETURN_IF_ERROR(FindBackendConfig(message));
    if (parsed.opcode == Opcode::kDomain)
      parsed.opaque_attrs.emplace_back("domain", kNeutralDomain);
    if (parsed.opcode == Opcode::kReshape && message.dimensions_size() == 1) {
      parsed.opaque_attrs.emplace_back("inferred_dimension", absl::StrCat(message.dimensions(0)));
    }
    if (parsed.opcode == Opcode::kConstant && message.has_literal()) {
      HLOJIT_ASSIGN_OR_RETURN(std::get<ConstantAttrs>(parsed.attrs).value,
                              proto::ReadLiteral(*message.mutable_literal()));
    }
    if (!parsed.has_direction) HLOJIT_RETURN_IF_ERROR(proto::ReadAttrs(message, parsed.attrs));
    const std::string name = text::CleanName(message.name());
    parsed.origin = std::make_shared<Origin>(Origin{name, {}, ReadMetadata(message.metadata())});
    HLOJIT_ASSIGN_OR_RETURN(Instruction * added,
                            text::AddParsedInstruction(std::move(parsed), computation));
    added->set_name(name);
    if (instructions_.emplace(message.id(), added).second) return absl::OkStatus();
    return InvalidArgument("another instruction has the id ", message.id());
  }

  absl::Status ReadReferences(const proto::Instruction& message,
                              text::ParsedInstruction& parsed) const {
    for (int64_t id : message.operand_ids()) {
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
    for (int64_t id : message.called_computation_ids()) {
      const auto found = computations_.find(id);
      if (found == computations_.end()) {
        return InvalidArgument("no earlier computation has the id ", id);
      }
      parsed.callees.push_back(found->second);
    }
    return absl::OkStatus();
  }

  // Producers of different ages keep it in three places. This puts it in the usual one.
  absl::Status FindBackendConfig(proto::Instruction& message) const {
    if (message.has_backend_config_payload()) {
      const proto::Payload& payload = message.backend_config_payload();
      if (payload.has_id() && (payload.id() < 0 || payload.id() >= message_.payloads_size())) {
        return InvalidArgument("the module has no payload number ", payload.id());
      }
      message.set_backend_config(payload.has_id() ? message_.payloads(payload.id())
                                                  : payload.value());
    }
    if (message.backend_config().empty()) message.set_backend_config(message.custom_call_opaque());
    return absl::OkStatus();
  }

  Metadata ReadMetadata(const proto::Metadata& m) const {
    Metadata metadata = {m.op_type(), m.op_name(), m.source_file(), std::max(m.source_line(), 0)};
    if (m.stack_frame_id() != 0 && m.source_file().empty()) {
      const proto::StackFrames& tables = message_.stack_frames();
      const auto location =
          Row(tables.locations(), Row(tables.frames(), m.stack_frame_id()).location_id());
      metadata.source_file = Row(tables.file_names(), location.file_name_id());
      metadata.source_line = std::max(location.line(), 0);
    }
    return metadata;
  }

  proto::Module& message_;
  Module& module_;
  absl::flat_hash_map<int64_t, Computation*> computations_;
  absl::flat_hash_map<uint32_t, Instruction*> instructions_;  // By the low bits of the id.
};

absl::Status WriteConstant(const Instruction& constant, proto::Instruction& message) {
  if (constant.literal() == nullptr) {
    return InvalidArgument("this constant's value was left out as {...}, so no proto can hold it\n",
                           "note: print the module with print_large_constants");
  }
  if (constant.shape().byte_size() > INT_MAX) return InvalidArgument("a proto holds at most 2 GiB");
  proto::WriteLiteral(*constant.literal(), constant.shape(), *message.mutable_literal());
  return absl::OkStatus();
}

class Writer {
 public:
  absl::Status Write(const Module& module, proto::Module& message) {
    const std::vector<Computation*> computations = module.PostOrder();
    const std::vector<std::string> names = text::UniqueNames(computations);
    // In a proto XLA wants the instructions' names unique across the module.
    std::vector<Instruction*> all;
    for (const Computation* computation : computations) {
      ids_.emplace(computation, ids_.size() + 1);
      std::ranges::copy(computation->PostOrder(), std::back_inserter(all));
    }
    std::vector<std::string> instruction_names = text::UniqueNames(all);
    for (size_t i = 0; i < all.size(); ++i) names_[all[i]] = std::move(instruction_names[i]);

    for (size_t i = 0; i < computations.size(); ++i) {
      proto::Computation& written = *message.add_computations();
      written.set_name(names[i]);
      HLOJIT_RETURN_IF_ERROR(WriteComputation(*computations[i], written));
      if (computations[i] != module.entry()) continue;
      message.set_entry_computation_name(names[i]);
      message.set_entry_computation_id(written.id());
      *message.mutable_host_program_shape() = written.program_shape();
    }
    const Module::Config& config = module.config();
    message.set_name(text::CleanName(config.name));
    if (config.replica_count > 1) message.set_replica_count(config.replica_count);
    if (config.num_partitions > 1) message.set_num_partitions(config.num_partitions);
    proto::WriteDonations(config, message);
    return absl::OkStatus();
  }

 private:
  int64_t IdOf(const Instruction* instruction) {
    return ids_[&instruction->parent()] << 32 | positions_[instruction->id()];
  }

  absl::Status WriteComputation(const Computation& computation, proto::Computation& message) {
    positions_.resize(computation.id_limit());
    for (const Instruction* instruction : computation.PostOrder()) {
      positions_[instruction->id()] = message.instructions_size();
      HLOJIT_RETURN_IF_ERROR(
          instruction->Locate(WriteInstruction(*instruction, *message.add_instructions())));
    }
    message.set_id(ids_[&computation]);
    message.set_root_id(IdOf(computation.root()));
    proto::ProgramShape& signature = *message.mutable_program_shape();
    for (const Instruction* parameter : computation.parameters()) {
      proto::WriteShape(parameter->shape(), *signature.add_parameters());
      signature.add_parameter_names(names_[parameter]);
    }
    proto::WriteShape(computation.root()->shape(), *signature.mutable_result());
    return absl::OkStatus();
  }

  absl::Status WriteInstruction(const Instruction& instruction, proto::Instruction& message) {
    message.set_name(names_[&instruction]);
    message.set_opcode(std::string(Name(instruction.opcode())));
    message.set_id(IdOf(&instruction));
    proto::WriteShape(instruction.shape(), *message.mutable_shape());
    for (const Instruction* operand : instruction.operands()) {
      message.add_operand_ids(IdOf(operand));
    }
    for (const Computation* callee : instruction.callees()) {
      message.add_called_computation_ids(ids_[callee]);
    }
    proto::WriteAttrs(instruction.attrs(), message);
    if (instruction.origin() != nullptr) {
      const Metadata& metadata = instruction.origin()->metadata;
      proto::Metadata& written = *message.mutable_metadata();
      written.set_op_type(metadata.op_type);
      written.set_op_name(metadata.op_name);
      written.set_source_file(metadata.source_file);
      written.set_source_line(metadata.source_line);
    }
    if (instruction.is(Opcode::kConstant)) return WriteConstant(instruction, message);
    return absl::OkStatus();
  }

  absl::flat_hash_map<const Computation*, int64_t> ids_;
  absl::flat_hash_map<const Instruction*, std::string> names_;
  std::vector<int64_t> positions_;  // In post order, by the id within the present computation.
};

bool Decode(absl::string_view bytes, google::protobuf::MessageLite& message) {
  return bytes.size() <= INT_MAX && message.ParseFromArray(bytes.data(), bytes.size());
}

// Of an HloModuleProto or an HloProto.
bool DecodeModule(absl::string_view bytes, proto::Module& message) {
  proto::Envelope envelope;
  return Decode(bytes, envelope) &&
         Decode(envelope.has_entry_computation_name() ? bytes : envelope.module(), message);
}

}  // namespace

absl::StatusOr<Module> ParseModuleProto(absl::string_view bytes, std::string file_name) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<Module> {
    Module module;
    module.set_source(std::make_shared<SourceFile>(SourceFile{std::move(file_name)}));
    proto::Module message;
    const absl::Status status =
        DecodeModule(bytes, message) && !message.computations().empty()
            ? Reader(message, module).Read()
            : InvalidArgument(
                  "this is no HloModuleProto or HloProto, or it is cut short or damaged");
    HLOJIT_RETURN_IF_ERROR(Locate(status, module.source(), {}));
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    return module;
  });
}

absl::StatusOr<std::string> SerializeModuleProto(const Module& module) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<std::string> {
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    proto::Module message;
    HLOJIT_RETURN_IF_ERROR(Writer().Write(module, message));
    if (message.ByteSizeLong() > INT_MAX) {
      return InvalidArgument("a proto holds at most 2 GiB; write the module as text");
    }
    return message.SerializeAsString();
  });
}

}  // namespace hlojit
