#include <algorithm>
#include <climits>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hlojit/hlo/exceptions_to_status.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/proto/values.h"
#include "hlojit/hlo/status.h"
#include "hlojit/hlo/text/names.h"
#include "hlojit/hlo/verifier.h"

namespace hlojit {
namespace {

class Writer {
 public:
  absl::StatusOr<std::string> Serialize(const Module& module) {
    proto::Module* message = nullptr;
    HLOJIT_RETURN_IF_ERROR(WriteModule(module, arena_.New(message)));
    const size_t size = protobuf_c_message_get_packed_size(&message->base);
    if (size > INT_MAX)
      return InvalidArgument("a proto holds at most 2 GiB; write the module as text");
    std::string bytes(size, '\0');
    protobuf_c_message_pack(&message->base, reinterpret_cast<uint8_t*>(bytes.data()));
    return bytes;
  }

 private:
  absl::Status WriteModule(const Module& module, proto::Module& message) {
    const std::vector<Computation*> computations = module.PostOrder();
    const std::vector<std::string> names = text::UniqueNames(computations);
    // In a proto XLA wants the instructions' names unique across the module.
    std::vector<Instruction*> all;
    for (const Computation* computation : computations) {
      ids_.emplace(computation, ids_.size() + 1);
      std::ranges::copy(computation->PostOrder(), std::back_inserter(all));
    }
    const std::vector<std::string> instruction_names = text::UniqueNames(all);
    for (size_t i = 0; i < all.size(); ++i) names_[all[i]] = arena_.Copy(instruction_names[i]);

    arena_.Resize(HLOJIT_REPEATED(message, computations), computations.size());
    for (size_t i = 0; i < computations.size(); ++i) {
      proto::Computation& written = *message.computations[i];
      written.name = arena_.Copy(names[i]);
      HLOJIT_RETURN_IF_ERROR(WriteComputation(*computations[i], written));
      if (computations[i] != module.entry()) continue;
      message.entry_computation_name = written.name;
      message.entry_computation_id = written.id;
      message.host_program_shape = written.program_shape;
    }
    const Module::Config& config = module.config();
    message.name = arena_.Copy(text::CleanName(config.name));
    if (config.replica_count > 1) message.replica_count = config.replica_count;
    if (config.num_partitions > 1) message.num_partitions = config.num_partitions;
    proto::WriteDonations(config, message, arena_);
    arena_.Resize(HLOJIT_REPEATED(message, result_names), config.result_names.size());
    std::ranges::transform(config.result_names, message.result_names,
                           [&](const std::string& name) { return arena_.Copy(name); });
    return absl::OkStatus();
  }

  int64_t IdOf(const Instruction* instruction) {
    return ids_[&instruction->parent()] << 32 | positions_[instruction->id()];
  }

  absl::Status WriteComputation(const Computation& computation, proto::Computation& message) {
    positions_.resize(computation.id_limit());
    arena_.Resize(HLOJIT_REPEATED(message, instructions), computation.id_limit());
    for (int64_t position = 0; const Instruction* op : computation.PostOrder()) {
      positions_[op->id()] = position;
      HLOJIT_RETURN_IF_ERROR(op->Locate(WriteInstruction(*op, *message.instructions[position++])));
    }
    message.id = ids_[&computation];
    message.root_id = IdOf(computation.root());

    const InstructionSpan parameters = computation.parameters();
    proto::ProgramShape& signature = arena_.New(message.program_shape);
    arena_.Resize(HLOJIT_REPEATED(signature, parameters), parameters.size());
    arena_.Resize(HLOJIT_REPEATED(signature, parameter_names), parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      proto::WriteShape(parameters[i]->shape(), *signature.parameters[i], arena_);
      signature.parameter_names[i] = names_[parameters[i]];
    }
    proto::WriteShape(computation.root()->shape(), arena_.New(signature.result), arena_);
    return absl::OkStatus();
  }

  absl::Status WriteInstruction(const Instruction& op, proto::Instruction& message) {
    message.name = names_[&op];
    message.opcode = arena_.Copy(Name(op.opcode()));
    message.id = IdOf(&op);
    proto::WriteShape(op.shape(), arena_.New(message.shape), arena_);
    DimVector operand_ids, callee_ids;
    for (const Instruction* operand : op.operands()) operand_ids.push_back(IdOf(operand));
    for (const Computation* callee : op.callees()) callee_ids.push_back(ids_[callee]);
    arena_.Assign(HLOJIT_REPEATED(message, operand_ids), operand_ids);
    arena_.Assign(HLOJIT_REPEATED(message, called_computation_ids), callee_ids);
    proto::WriteAttrs(op.attrs(), message, arena_);
    if (op.origin() != nullptr) {
      const Metadata& metadata = op.origin()->metadata;
      proto::Metadata& written = arena_.New(message.metadata);
      written.op_type = arena_.Copy(metadata.op_type);
      written.op_name = arena_.Copy(metadata.op_name);
      written.source_file = arena_.Copy(metadata.source_file);
      written.source_line = metadata.source_line;
    }
    return op.is(Opcode::kConstant) ? WriteConstant(op, message) : absl::OkStatus();
  }

  absl::Status WriteConstant(const Instruction& constant, proto::Instruction& message) {
    if (constant.literal() == nullptr) {
      return InvalidArgument(
          "this constant's value was left out as {...}, so no proto can hold it\n",
          "note: print the module with print_large_constants");
    }
    if (constant.shape().byte_size() > INT_MAX)
      return InvalidArgument("a proto holds at most 2 GiB");
    proto::WriteLiteral(*constant.literal(), constant.shape(), arena_.New(message.literal), arena_);
    return absl::OkStatus();
  }

  proto::Arena arena_;
  absl::flat_hash_map<const Computation*, int64_t> ids_;
  absl::flat_hash_map<const Instruction*, ProtobufCBinaryData> names_;
  std::vector<int64_t> positions_;  // In post order, by the id within the present computation.
};

}  // namespace

absl::StatusOr<std::string> SerializeModuleProto(const Module& module) {
  return ExceptionsToStatus([&]() -> absl::StatusOr<std::string> {
    HLOJIT_RETURN_IF_ERROR(Verify(module));
    return Writer().Serialize(module);
  });
}

}  // namespace hlojit
